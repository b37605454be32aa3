// Elements are only ever made from nodes and text, so nothing from a target is parsed as HTML.

export type Child = Node | string | false | null | undefined;
type Attributes = Record<string, string | number | boolean | undefined | ((event: never) => void)>;

function fill<E extends Element>(element: E, attributes: Attributes, children: Child[]): E {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value as () => void);
    else if (value !== undefined && value !== false) element.setAttribute(name, String(value));
  }
  put(element, ...children);
  return element;
}

/** An attribute such as `onclick` takes a function. */
export function h<K extends keyof HTMLElementTagNameMap>(
  tag: K,
  attributes: Attributes = {},
  ...children: Child[]
): HTMLElementTagNameMap[K] {
  return fill(document.createElement(tag), attributes, children);
}

export function svg(tag: string, attributes: Attributes, ...children: Child[]): SVGElement {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Replaces the element's children. */
export function put(element: Element, ...children: Child[]) {
  element.replaceChildren(...children.filter((child): child is Node | string => Boolean(child)));
}

export const note = (...children: Child[]) => h("p", { class: "note" }, ...children);
export const bar = (...children: Child[]) => h("div", { class: "bar" }, ...children);

export function button(label: string, onclick: () => void, attributes: Attributes = {}) {
  return h("button", { type: "button", onclick, ...attributes }, label);
}

/** Whether a key is meant for a field, or for the browser. */
export function isTyping(event: KeyboardEvent): boolean {
  const inField = event.target instanceof Element && event.target.matches("input, select");
  return inField || event.ctrlKey || event.metaKey || event.altKey;
}
