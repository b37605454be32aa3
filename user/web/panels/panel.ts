// A tab under the timelines, and the parts that several of them have.
import type { Book, ViewRow } from "../data";
import type { Model } from "../model/model";
import { type Child, h, note } from "../ui/dom";
import { deviceName, seconds } from "../ui/format";
import { state } from "../ui/store";
import { type Column, column } from "../ui/table";

export interface Panel {
  id: string;
  title: string;
  hasData: (model: Model) => boolean;
  render: (model: Model) => HTMLElement;
}

/** What a table of the selection depends on. */
export const SELECTION = ["range", "process", "everyProcess", "exact"] as const;

export function bookColumns<Row>(model: Model, bookOf: (row: Row) => Book | undefined) {
  const shown = model.data.books.filter((book) => model.shows(book.process));
  const device = (row: Row) => bookOf(row)?.device;
  const columns: (Column<Row> | false)[] = [
    state.everyProcess && column("pid", "PID", "id", (row) => bookOf(row)?.pid),
    column("layer", "Layer", "text", (row) => bookOf(row)?.layer),
    shown.some((book) => book.device !== shown[0].device) &&
      column(
        "device",
        "Device",
        "text",
        device,
        (row) => bookOf(row) && deviceName(device(row) ?? null),
      ),
  ];
  return columns;
}

/** Says what a table covers, and how `report` prints the same. */
export function caption(model: Model, text: string, view: string, ...flags: string[]): Child {
  const [from, to] = model.span;
  const where = state.range
    ? `from ${model.timeName(from)} to ${model.timeName(to)}`
    : "over the whole run";
  const range = state.range ? [`--from ${seconds(from)}s --to ${seconds(to)}s`] : [];
  const command = ["report --view", view, ...range, ...flags].join(" ");
  const { hasTimes, filtered, droppedUntil } = model.data.run;
  const outlivesDrops = !state.range && ["libraries", "persistent"].includes(view);
  if (droppedUntil !== null && from <= droppedUntil && !outlivesDrops)
    return note(
      `${text} ${where}. Events before ${model.timeName(droppedUntil)} were dropped, ` +
        "and with them the times of the blocks that had been freed.",
    );
  const isSame = hasTimes && !filtered;
  return note(`${text} ${where}. `, isSame && h("code", { class: "command" }, command));
}

export function viewRows(model: Model, view: string, table: string): ViewRow[] {
  return (model.data.views[view]?.[table] ?? []) as ViewRow[];
}

export function viewNotes(model: Model, view: string): Child[] {
  const found = model.data.views[view];
  if (!found) return [note(`This is too large for the page. Use report --view ${view}.`)];
  return ((found.notes ?? []) as string[]).map((text) => note(text));
}
