// What each source line caused, beside the call instructions that it was compiled to.
import type { Model } from "../model/model";
import { greatest, groupBy } from "../model/numbers";
import { bar, h, note } from "../ui/dom";
import { baseName, bytes } from "../ui/format";
import { live, state, update, watch } from "../ui/store";
import { type Column, column, type Kind, table } from "../ui/table";
import { type Panel, viewNotes } from "./panel";

const CONTEXT = 2; // lines

const FIGURES = [
  ["allocations", "Allocations", "count"],
  ["bytes", "Bytes", "bytes"],
  ["live_bytes", "Live", "bytes"],
  ["launches", "Launches", "count"],
  ["copied_bytes", "Copied", "bytes"],
  ["api_ns", "API time", "latency"],
] as const satisfies [string, string, Kind][];

type Figures = Partial<Record<(typeof FIGURES)[number][0], number | null>>;
type Instruction = Figures & {
  module: string;
  address: string;
  text: string;
  callee: string | null;
};
type Line = Figures & {
  line: number | null;
  function?: string | null;
  text: string | null;
  instructions?: Instruction[];
};
type File = Figures & { path: string; refusal: string | null; lines: Line[] };

const filesOf = (model: Model) => (model.data.views.hotspots?.files ?? []) as File[];
const keyOf = (line: Line) => String(line.line ?? line.function);

function chosenFile(model: Model): File {
  return filesOf(model).find(({ path }) => path === state.file) ?? filesOf(model)[0];
}

function figureColumns<Row extends Figures>(file: File): Column<Row>[] {
  return FIGURES.filter(([key]) => file[key] != null).map(([key, title, kind]) => {
    const each = column<Row>(key, title, kind);
    return { ...each, blankIfUnknown: true };
  });
}

/** The lines with figures, and a few around each where the page has the file. */
function listing(model: Model, file: File): Line[] {
  const text = model.sources.get(file.path);
  if (!text) return file.lines;
  const hot = new Map(file.lines.map((line) => [line.line, line]));
  const numbers = file.lines.flatMap(({ line }) =>
    line ? Array.from({ length: 2 * CONTEXT + 1 }, (_, i) => line - CONTEXT + i) : [],
  );
  const around = [...new Set(numbers)].filter(
    (line) => !hot.has(line) && line > 0 && line <= text.length,
  );
  return [...file.lines, ...around.map((line) => ({ line, text: text[line - 1] }))].sort(
    (a, b) => (a.line ?? 0) - (b.line ?? 0),
  );
}

function linePane(model: Model, file: File): HTMLElement {
  const most = greatest(file.lines.map((line) => line.bytes ?? 0)) || 1;
  const source = (line: Line) =>
    h(
      "span",
      { class: "heat", style: `--share: ${(100 * (line.bytes ?? 0)) / most}%` },
      line.text ?? line.function,
    );
  const rows = listing(model, file);
  const numbers = new Set(rows.map(({ line }) => line));
  const skips = ({ line }: Line) => line && model.sources.has(file.path) && !numbers.has(line + 1);
  return table<Line>({
    name: "hotspots",
    rows,
    pageSize: 200,
    rowClass: (line) => `${line.instructions ? "" : "minor"} ${skips(line) ? "skips" : ""}`,
    columns: [
      column("number", "Line", "id", (line) => line.line),
      column("text", "Source", "code", (line) => line.text ?? line.function, source),
      ...figureColumns<Line>(file),
    ],
    pick: (line) => update({ line: keyOf(line) }),
    isPicked: (line) => keyOf(line) === state.line,
    pickKeys: ["line"],
  });
}

function instructionPane(file: File): HTMLElement | false {
  // Inlining puts one instruction under several lines.
  const uses = file.lines.flatMap((line) =>
    (line.instructions ?? []).map((each) => ({ each, key: keyOf(line) })),
  );
  const rows = [...groupBy(uses, ({ each }) => `${each.module} ${each.address}`).values()]
    .map((group) => ({ ...group[0].each, lines: group.map(({ key }) => key) }))
    .sort((a, b) => a.module.localeCompare(b.module) || Number(a.address) - Number(b.address));
  type Row = (typeof rows)[number];
  return (
    rows.length > 0 &&
    table<Row>({
      name: "instructions",
      rows,
      pageSize: 200,
      columns: [
        column("address", "Address", "code"),
        column("text", "Call", "code", (row) =>
          row.callee ? `${row.text} <${row.callee}>` : row.text,
        ),
        ...figureColumns<Row>(file).slice(0, 2),
      ],
      pick: (row) => update({ line: row.lines[0] }),
      isPicked: (row) => row.lines.includes(state.line),
      pickKeys: ["line"],
    })
  );
}

function panes(model: Model) {
  const file = chosenFile(model);
  const instructions = instructionPane(file);
  const both = h(
    "div",
    { class: instructions ? "panes two" : "panes" },
    linePane(model, file),
    instructions,
  );
  const reveal = () => {
    for (const pane of both.children) {
      const row = pane.querySelector<HTMLElement>(".picked");
      const isHidden =
        row &&
        (row.offsetTop < pane.scrollTop || row.offsetTop > pane.scrollTop + pane.clientHeight - 20);
      if (isHidden) pane.scrollTop = row.offsetTop - pane.clientHeight / 2;
    }
  };
  return [
    file.refusal && note(`The file was left out: it ${file.refusal}.`),
    watch(both, ["line"], reveal),
  ];
}

function fileMenu(model: Model): HTMLElement {
  const menu = h("select", { name: "file", "aria-label": "Source file" });
  for (const { path, bytes: size } of filesOf(model))
    menu.append(
      h("option", { value: path, title: path }, `${baseName(path)} (${bytes(size ?? 0)})`),
    );
  menu.onchange = () => update({ file: menu.value, line: "" });
  return watch(menu, ["file"], () => (menu.value = chosenFile(model).path));
}

export const hotspotsPanel: Panel = {
  id: "hotspots",
  title: "Source",
  hasData: (model) => model.data.views.hotspots === null || filesOf(model).length > 0,
  render: (model) =>
    h(
      "div",
      {},
      filesOf(model).length > 0 &&
        bar(fileMenu(model), note("Of every process, over the whole run.")),
      filesOf(model).length > 0 && live(["file", "exact"], () => panes(model)),
      ...viewNotes(model, "hotspots"),
    ),
};
