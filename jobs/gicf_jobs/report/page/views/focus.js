// Keeps the keyboard's place when the view changes, or when what had the focus is redrawn away.

import { useLayoutEffect, useRef } from "./preact.js";

/** Gives the focus to any element, even one that the Tab key passes by. */
export function focusOn(element, options) {
  if (element.tabIndex < 0) element.tabIndex = -1;
  element.focus(options);
}

/** `causes` are the values whose change may remove what has the focus. */
export function useFocusKeeper(view, ...causes) {
  const focused = useRef([]); // The last element to have the focus, and then its ancestors.
  const left = useRef(null); // The link by which the overview was left.
  const shownView = useRef(view);

  useLayoutEffect(() => {
    const remember = (event) => {
      focused.current = event.composedPath().filter((each) => each instanceof HTMLElement);
    };
    // Some browsers do not focus a link that is clicked.
    for (const type of ["focusin", "click"]) addEventListener(type, remember, true);
  }, []);

  useLayoutEffect(() => {
    if (shownView.current === view) return;
    if (shownView.current === "overview") left.current = focused.current[0];
    shownView.current = view;
    const shown = document.getElementById(`${view}-view`);
    const isByTab = document.activeElement.id === `${view}-tab`;
    if (view === "overview" && !isByTab && shown.contains(left.current)) {
      focusOn(left.current);
      left.current.scrollIntoView({ block: "center" });
    } else {
      focusOn(shown.querySelector("[data-first-focus]") ?? shown, { preventScroll: true });
      scrollTo(0, 0);
    }
  }, [view]);

  useLayoutEffect(() => {
    const survivor = focused.current.find((element) => element.isConnected);
    if (survivor && document.activeElement === document.body) focusOn(survivor, { preventScroll: true });
  }, causes);
}
