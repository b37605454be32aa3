// Allocations by library, as the libraries and ranges views count them.
import { addTally, emptyTally, type Tally } from "../model/cohorts";
import type { Model } from "../model/model";
import type { Span } from "../ui/store";
import { column } from "../ui/table";
import { bookColumns } from "./panel";

export interface LibraryRow extends Tally {
  key: string;
  book: number;
  /** A text, or 0 in a book's total. */
  library: number;
}

export function libraryRows(model: Model, span: Span): LibraryRow[] {
  const rows = new Map<string, { book: number; library: number; tally: Tally }>();
  for (const [index, tally] of model.cohorts.tallies(span)) {
    const { book, library: own } = model.data.sites[index];
    if (!model.shows(model.data.books[book].process)) continue;
    for (const library of [own, 0]) {
      const key = `${book}.${library}`;
      const row = rows.get(key) ?? { book, library, tally: emptyTally() };
      addTally(row.tally, tally);
      rows.set(key, row);
    }
  }
  return [...rows]
    .map(([key, { book, library, tally }]) => ({ key, book, library, ...tally }))
    .sort(
      (a, b) =>
        a.book - b.book ||
        +!b.library - +!a.library ||
        b.persistentBytes - a.persistentBytes ||
        b.bytes - a.bytes,
    );
}

export const libraryName = (model: Model, row: LibraryRow) =>
  model.data.texts[row.library] ?? "Total";

export function libraryColumns<Row extends LibraryRow>(model: Model) {
  return [
    ...bookColumns<Row>(model, (row) => model.data.books[row.book]),
    column<Row>("library", "Library", "path", (row) => libraryName(model, row)),
    column<Row>("allocations", "Allocations", "count"),
    column<Row>("freed", "Freed", "count", (row) => Math.max(row.allocations - row.persistent, 0)),
    column<Row>("persistent", "Persistent", "count"),
    column<Row>("total_bytes", "Total bytes", "bytes", (row) => row.bytes),
    column<Row>("persistent_bytes", "Persistent bytes", "bytes", (row) => row.persistentBytes),
  ];
}
