// The filters. The page's address is their only store, so the controls, Back and a link that is sent on always agree.

/** Every value is text, and an empty one filters nothing. A topic, a theme and a phrase exclude each other. */
export const NO_FILTERS = {
  from: "",
  to: "",
  group: "",
  rating: "",
  kind: "",
  topic: "",
  theme: "",
  phrase: "",
  search: "",
};
export const VIEWS = ["overview", "reviews", "label", "save"];
export const SIDES = { low: "negative", middle: "middle", high: "positive" };

/** Returns the view and the filters that the part of an address from # on holds. */
export function readAddress(hash) {
  const given = new URLSearchParams(hash.replace(/^#/, ""));
  const filters = Object.fromEntries(Object.keys(NO_FILTERS).map((name) => [name, given.get(name) ?? ""]));
  return { view: VIEWS.includes(given.get("view")) ? given.get("view") : VIEWS[0], filters };
}

export function writeAddress(view, filters) {
  const given = Object.keys(NO_FILTERS).filter((name) => filters[name]);
  return `#${new URLSearchParams([["view", view], ...given.map((name) => [name, filters[name]])])}`;
}

/** Returns the filters that choose this subject, and no other. */
export function onSubject(subject) {
  const none = { topic: "", theme: "", phrase: "" };
  return subject.type === "all" ? none : { ...none, [subject.type]: subject.key };
}

/** Returns the filters for those of a span's days that the filters already allow. */
export function withinDays(filters, { from, to }) {
  return { from: [from, filters.from].sort()[1], to: [to, filters.to || to].sort()[0] };
}
