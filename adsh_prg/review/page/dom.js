export const byId = (id) => document.getElementById(id);

// Children that are strings become text nodes, so no name is ever read as HTML.
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter((child) => child));
  return element;
}

// Without case and accents, for finding.
export const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
export const percent = (share) => `${Math.round(100 * share)}%`;
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

// Gives `parent` a child for each item. A child that stays is the same element, and so a click that
// has begun on it is not lost.
export function fill(parent, items, keyOf, create, update) {
  const known = new Map([...parent.children].map((child) => [child.dataset.key, child]));
  const children = items.map((item) => {
    const key = String(keyOf(item));
    const child = known.get(key) ?? create(item);
    known.delete(key);
    child.dataset.key = key;
    update(child, item);
    return child;
  });
  for (const child of known.values()) child.remove();
  children.forEach((child, at) => {
    if (parent.children[at] !== child) parent.insertBefore(child, parent.children[at] ?? null);
  });
}

// What outlives a reload of this tab.
export const remembered = {
  get: (name) => JSON.parse(sessionStorage.getItem(location.pathname + name) ?? "[]"),
  set: (name, list) => sessionStorage.setItem(location.pathname + name, JSON.stringify(list)),
};
