import { button, type Child, h, put } from "./dom";
import { state, update, watch } from "./store";

export interface Tab {
  id: string;
  title: string;
  content: HTMLElement;
}

/** Only the chosen tab is in the document, so the others compute nothing. */
export function tabs(list: Tab[], ...beside: Child[]): HTMLElement {
  const current = () =>
    Math.max(
      0,
      list.findIndex(({ id }) => id === state.tab),
    );
  const buttons = list.map(({ id, title }) =>
    button(title, () => update({ tab: id }), { role: "tab", "data-tab": id }),
  );
  const onkeydown = (event: KeyboardEvent) => {
    const move = { ArrowLeft: list.length - 1, ArrowRight: 1 }[event.key];
    if (!move) return;
    const next = buttons[(current() + move) % list.length];
    next.click();
    next.focus();
    event.stopPropagation();
  };
  const panel = h("div", { role: "tabpanel" });
  const strip = h(
    "div",
    { class: "tabs" },
    h("div", { role: "tablist", onkeydown }, ...buttons),
    ...beside,
  );

  return watch(h("section", { id: "tables", class: "card" }, strip, panel), ["tab"], () => {
    buttons.forEach((each, i) => {
      each.setAttribute("aria-selected", String(i === current()));
      each.tabIndex = i === current() ? 0 : -1;
    });
    put(panel, list[current()].content);
  });
}
