// Preact and htm, from vendor/libraries.js. What a template is given reaches the page as text, never as markup.

const { preact } = globalThis.libraries;

export const html = preact.html;
export const render = preact.render;
export const useEffect = preact.useEffect;
export const useLayoutEffect = preact.useLayoutEffect;
export const useMemo = preact.useMemo;
export const useRef = preact.useRef;
export const useState = preact.useState;

/** Gives every view the `page` that app.js makes: the selection, the user's work, and the ways to change them. */
export const PageContext = preact.createContext(null);
export const usePage = () => preact.useContext(PageContext);

/** Makes a change of state and draws it before returning, as a browser that is about to print needs. */
export function drawAtOnce(change) {
  preact.options.debounceRendering = (draw) => draw();
  change();
  preact.options.debounceRendering = undefined;
}
