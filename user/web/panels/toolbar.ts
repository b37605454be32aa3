// It stays in view, and holds the book, the range and the zoom.
import { KEYS, zoomBy } from "../charts/gestures";
import type { Model } from "../model/model";
import { bookMenu } from "../ui/controls";
import { bar, button, h } from "../ui/dom";
import { seconds } from "../ui/format";
import { live, type Span, state, update, watch } from "../ui/store";

function rangeField(model: Model, end: 0 | 1): HTMLElement {
  const name = end ? "to" : "from";
  const input = h("input", { name, inputmode: "decimal", size: 11 });
  const show = () => (input.value = seconds(model.span[end]));
  input.onchange = () => {
    const range: Span = [...model.span];
    range[end] = Math.round(parseFloat(input.value) * 1e9);
    if (Number.isFinite(range[end])) update({ range });
    show();
  };
  return watch(h("label", {}, name, input, "s"), ["range"], show);
}

function action(label: string, run: () => void, isUseful = () => true, title?: string) {
  const element = button(label, run, { title, "aria-label": title });
  return watch(element, ["range", "zoom", "cursor"], () => (element.disabled = !isUseful()));
}

export function toolbar(model: Model): HTMLElement {
  const { books, run } = model.data;
  const keys = KEYS.flatMap(([key, purpose]) => [h("dt", {}, key), h("dd", {}, purpose)]);
  const names = books.map((book, i): [number, string] => [i, model.bookName(book)]);
  return h(
    "nav",
    { class: "toolbar", "aria-label": "Selection" },
    books.length > 1 && bookMenu(names, () => model.bookIndex),
    bar(
      run.hasTimes && rangeField(model, 0),
      run.hasTimes && rangeField(model, 1),
      action(
        "Clear",
        () => update({ range: null, cursor: null }),
        () => !!state.range || state.cursor !== null,
      ),
    ),
    bar(
      action(
        "Zoom to range",
        () => update({ zoom: state.range }),
        () => !!state.range,
      ),
      action("+", () => zoomBy(model, 0.5), undefined, "Zoom in"),
      action(
        "−",
        () => zoomBy(model, 2),
        () => model.isZoomed,
        "Zoom out",
      ),
      action(
        "Whole run",
        () => update({ zoom: model.whole }),
        () => model.isZoomed,
      ),
    ),
    live(
      ["zoom"],
      () => {
        const [from, to] = model.window.map((time) => model.timeName(time));
        return [model.isZoomed && `Showing ${from} to ${to}`];
      },
      "note",
    ),
    h("details", { class: "keys" }, h("summary", {}, "Mouse and keys"), h("dl", {}, ...keys)),
  );
}
