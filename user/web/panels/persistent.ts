// Single blocks: those that were not freed, and those among them that nothing points to.
import { type Block, hexadecimal, isLost } from "../model/blocks";
import type { Model } from "../model/model";
import { h, note } from "../ui/dom";
import { count, plural } from "../ui/format";
import { live, state } from "../ui/store";
import { column, table } from "../ui/table";
import { withInspector } from "./inspector";
import { bookColumns, caption, type Panel, SELECTION } from "./panel";
import { libraryRows } from "./tallies";

const wasScanned = (model: Model) => model.data.processes.some((process) => process.scanned);

function blockTable(model: Model, name: string, rows: Block[]): HTMLElement {
  const { sites, books } = model.data;
  const bookOf = (block: Block) => books[sites[block.site].book];
  const leakTag = (block: Block) =>
    isLost(block) ? h("span", { class: "tag bad" }, block.leak) : block.leak;
  const [, layer, device] = bookColumns(model, bookOf);
  return table<Block>({
    name,
    rows,
    columns: [
      column(
        "time_ns",
        "Time",
        "time",
        (block) => block.time,
        (block) => model.timeName(block.time),
      ),
      column("pid", "PID", "id", (block) => bookOf(block).pid),
      column("tid", "TID", "id"),
      layer,
      device,
      column("address", "Address", "code", (block) => hexadecimal(block.address)),
      column("size", "Size", "bytes"),
      wasScanned(model) && column("leak", "Leak", "text", undefined, leakTag),
      column("library", "Library", "path", (block) => model.data.texts[sites[block.site].library]),
      column("function", "Function", "path", undefined, (block) => block.function),
    ],
    pick: (block) => model.pickSite(block.site, block.id),
    isPicked: (block) => block.id === state.block,
    pickKeys: ["block"],
    mark: (block) => model.toggleMarker(block.time),
  });
}

function content(model: Model, name: string, subject: string, isWanted: (block: Block) => boolean) {
  const { sites, books, blocks } = model.data;
  const listed = model.blocks
    .persistent(model.span)
    .filter((block) => model.shows(books[sites[block.site].book].process));
  const rows = listed.filter(isWanted);
  const all = blocks.whole
    ? listed.length
    : libraryRows(model, model.span).reduce(
        (sum, row) => sum + (row.library ? 0 : row.persistent),
        0,
      );
  return [
    caption(model, subject, name),
    all > listed.length &&
      note(`The page has ${count(listed.length)} of the ${plural(all, "persistent block")}.`),
    rows.length ? blockTable(model, name, rows) : note("There is none."),
    rows.length > 0 && note("Double-click a row to put a marker at its time."),
  ];
}

export const persistentPanel: Panel = {
  id: "persistent",
  title: "Persistent",
  hasData: (model) => model.data.blocks.site.length > 0,
  render: (model) =>
    withInspector(
      model,
      live([...SELECTION], () =>
        content(model, "persistent", "Blocks allocated and not freed", () => true),
      ),
    ),
};

export const leaksPanel: Panel = {
  id: "leaks",
  title: "Unreachable",
  hasData: wasScanned,
  render: (model) =>
    withInspector(
      model,
      live([...SELECTION], () =>
        content(model, "leaks", "Blocks that nothing points to, allocated", isLost),
      ),
    ),
};
