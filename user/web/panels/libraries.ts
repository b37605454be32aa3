// The statistics of each library, and a chart for each of the first rows.
import { chart, levelLine, type Line } from "../charts/chart";
import type { Model } from "../model/model";
import { countUpTo } from "../model/numbers";
import { h, note } from "../ui/dom";
import { baseName } from "../ui/format";
import { live, state, update, watch } from "../ui/store";
import { table } from "../ui/table";
import { caption, type Panel, SELECTION } from "./panel";
import { libraryColumns, libraryName, type LibraryRow, libraryRows } from "./tallies";

const CHARTS = 8;

function linesOf(model: Model, { book, library }: LibraryRow, edges: number[]): Line[] {
  const level = model.level(library ? "library" : "book", "live", { book }, library);
  const { sites, cohorts } = model.data;
  const groups = sites.map((site) =>
    site.book === book && (!library || site.library === library) ? 0 : -1,
  );
  const times = edges.map((time) => cohorts.grid[countUpTo(cohorts.grid, time) - 1] ?? time);
  const [values] = model.cohorts.liveAt(times, groups, 1, true);
  return [
    { label: "never freed", colour: "c0", style: "stacked", values },
    ...levelLine(level, edges, { label: "live", colour: "c1", style: "line" }),
  ];
}

function libraryChart(model: Model, row: LibraryRow): HTMLElement {
  const book = model.data.books[row.book];
  const element = chart(model, {
    title: `${baseName(libraryName(model, row))} · ${model.bookName(book)}`,
    height: 80,
    process: book.process,
    lines: (edges) => linesOf(model, row, edges),
  });
  element.dataset.library = libraryName(model, row);
  element.onclick = () => update({ library: row.key });
  return element;
}

function content(model: Model) {
  const rows = libraryRows(model, model.span);
  const charts = h("div", { class: "library-charts" });
  const made = new Map<string, HTMLElement>();
  let order = rows;

  // Charts are cheap until they are in the document.
  for (const row of rows) made.set(row.key, libraryChart(model, row));
  function arrange() {
    const shown = order.filter((row, i) => i < CHARTS || row.key === state.library);
    const elements = shown.flatMap((row) => made.get(row.key) ?? []);
    const isSame =
      elements.length === charts.children.length &&
      elements.every((each, i) => each === charts.children[i]);
    if (!isSame) charts.replaceChildren(...elements);
    shown.forEach((row, i) => elements[i].classList.toggle("picked", row.key === state.library));
  }
  function reveal() {
    const picked = made.get(state.library);
    if (picked) charts.scrollTop = picked.offsetTop - charts.clientHeight / 3;
  }

  const statistics = table<LibraryRow>({
    name: "libraries",
    rows,
    columns: libraryColumns(model),
    rowClass: (row) => !row.library && "total",
    pick(row) {
      update({ library: row.key });
      reveal();
    },
    isPicked: (row) => row.key === state.library,
    pickKeys: ["library"],
    onOrder(sorted) {
      order = sorted;
      arrange();
    },
  });
  return [
    caption(model, "Allocations by calling library", "libraries"),
    rows.length
      ? h("div", { class: "split wide" }, statistics, watch(charts, ["library"], arrange))
      : note("Nothing was allocated."),
  ];
}

export const librariesPanel: Panel = {
  id: "libraries",
  title: "Libraries",
  hasData: (model) => model.data.sites.length > 0,
  render: (model) => live([...SELECTION], () => content(model)),
};
