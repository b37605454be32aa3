// Allocations between one marker and the next, and the job's marks, where markers can be put.
import type { Mark, Model } from "../model/model";
import { bar, button, h, note } from "../ui/dom";
import { seconds } from "../ui/format";
import { live, update } from "../ui/store";
import { column, table } from "../ui/table";
import { caption, type Panel, SELECTION } from "./panel";
import { libraryColumns, type LibraryRow, libraryRows } from "./tallies";

const MOST_MARKERS = 200;

type Row = LibraryRow & Record<"range" | "from_ns" | "to_ns", number>;

const markersInRange = (model: Model) =>
  model.markers.filter((time) => time >= model.span[0] && time <= model.span[1]);

/** What happens at a marker's very time belongs to the range after it. */
function rowsOf(model: Model): Row[] {
  const markers = markersInRange(model);
  return [model.span[0], ...markers].flatMap((from, range) => {
    const to = markers[range] ?? model.span[1];
    const rows = libraryRows(model, [from, range < markers.length ? to - 1 : to]);
    return rows.map((row) => ({ ...row, range, from_ns: from, to_ns: to }));
  });
}

function analysis(model: Model) {
  const markers = markersInRange(model);
  const timeColumn = (key: "from_ns" | "to_ns", title: string) =>
    column<Row>(key, title, "time", undefined, (row) => model.timeName(row[key]));
  if (!markers.length)
    return [
      note(
        "Double-click a timeline to add a marker. Each one begins a range, which is counted here.",
      ),
    ];
  const flag = `--marker ${markers.map((time) => `${seconds(time)}s`).join(",")}`;
  return [
    caption(model, "Allocations between markers", "ranges", flag),
    table<Row>({
      name: "ranges",
      rows: rowsOf(model),
      pageSize: 50,
      rowClass: (row) => !row.library && "total",
      columns: [
        column("range", "Range", "id"),
        timeColumn("from_ns", "From"),
        timeColumn("to_ns", "To"),
        ...libraryColumns<Row>(model),
      ],
    }),
  ];
}

const marksOf = (model: Model) =>
  model.marks.filter((mark) => mark.kind === "mark" && model.shows(mark.process));

function shortcuts(model: Model) {
  const place = (label: string, times: number[]) =>
    times.length > 0 &&
    times.length <= MOST_MARKERS &&
    button(label, () => update({ markers: times }));
  return [
    place(
      "A marker at each step",
      (model.steps.get(model.process) ?? []).map(({ from }) => from),
    ),
    place(
      "A marker at each mark",
      marksOf(model).map(({ time }) => time),
    ),
    button("Remove markers", () => update({ markers: [] })),
  ];
}

function markTable(model: Model) {
  const rows = marksOf(model);
  if (!rows.length) return [];
  return [
    h("h3", {}, "The job's marks"),
    note("Double-click one to put a marker there."),
    table<Mark>({
      name: "marks",
      rows,
      pageSize: 10,
      columns: [
        column("time", "Time", "time"),
        column("pid", "PID", "id", (mark) => model.processes.get(mark.process)?.pid),
        column("text", "Message", "code"),
      ],
      pick: (mark) => update({ cursor: mark.time }),
      mark: (mark) => model.toggleMarker(mark.time),
    }),
  ];
}

export const rangesPanel: Panel = {
  id: "ranges",
  title: "Ranges",
  hasData: (model) => model.data.sites.length > 0,
  render: (model) =>
    h(
      "div",
      {},
      live(["process", "everyProcess"], () => [bar(...shortcuts(model))]),
      live([...SELECTION, "markers"], () => analysis(model)),
      live(["process", "everyProcess"], () => markTable(model)),
    ),
};
