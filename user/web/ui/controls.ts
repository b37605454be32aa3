// Controls that are bound to the state.
import { button, h } from "./dom";
import { type State, state, update, watch } from "./store";

type KeysOf<T> = { [K in keyof State]: State[K] extends T ? K : never }[keyof State];

/** A row of buttons, of which `current` gives the one that is on. */
export function choice(
  key: KeysOf<string>,
  label: string,
  options: [value: string, label: string][],
  current: () => string = () => state[key],
  alsoFollows: (keyof State)[] = [],
): HTMLElement {
  const buttons = options.map(([value, text]) =>
    button(text, () => update({ [key]: value }), { "data-value": value }),
  );
  const group = h("div", { class: "choice", role: "group", "aria-label": label }, ...buttons);
  return watch(group, [key, ...alsoFollows], () =>
    buttons.forEach((each, i) =>
      each.setAttribute("aria-pressed", `${options[i][0] === current()}`),
    ),
  );
}

export function checkbox(key: KeysOf<boolean>, label: string): HTMLElement {
  const input = h("input", { type: "checkbox", name: key });
  input.onchange = () => update({ [key]: input.checked });
  return watch(h("label", {}, input, label), [key], () => (input.checked = state[key]));
}

export function searchBox(key: KeysOf<string>, placeholder: string): HTMLElement {
  const input = h("input", { type: "search", name: key, placeholder, "aria-label": placeholder });
  input.oninput = () => update({ [key]: input.value });
  return watch(input, [key], () => (input.value = state[key]));
}

export function bookMenu(options: [index: number, label: string][], current: () => number) {
  const menu = h("select", { name: "book", "aria-label": "Process, device and layer" });
  for (const [value, label] of options) menu.append(h("option", { value }, label));
  menu.onchange = () => update({ book: Number(menu.value), site: null, block: null });
  return watch(menu, ["book"], () => (menu.value = String(current())));
}

export function displayOptions(): HTMLElement {
  const themes: [string, string][] = [
    ["", "Auto"],
    ["light", "Light"],
    ["dark", "Dark"],
  ];
  return h(
    "div",
    { class: "bar" },
    checkbox("exact", "Exact bytes"),
    choice("theme", "Theme", themes),
  );
}
