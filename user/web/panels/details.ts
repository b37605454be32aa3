import type { Gauge, Level } from "../model/level";
import type { Model } from "../model/model";
import { live, state } from "../ui/store";
import { column, table } from "../ui/table";
import { bookColumns, caption, type Panel, SELECTION } from "./panel";

const SCOPES = ["system", "all", "process", "book", "library"];
const MEASURES = ["used", "vss", "rss", "pss", "cgroup_used", "cgroup_limit", "device", "heap"];

type Row = Level["about"] & Gauge & { current: number | null };

function rowsOf(model: Model): Row[] {
  const isRepeat = (scope: string) =>
    scope === "all" && model.processes.size < 2 && !state.everyProcess;
  return model.levels
    .filter(({ about }) => model.shows(about.process) && !isRepeat(about.scope))
    .flatMap((level) => {
      const gauge = level.gauge(model.span);
      return gauge ? { ...level.about, ...gauge, current: level.at(state.cursor ?? Infinity) } : [];
    })
    .sort(
      (a, b) =>
        a.process - b.process ||
        a.book - b.book ||
        SCOPES.indexOf(a.scope) - SCOPES.indexOf(b.scope) ||
        MEASURES.indexOf(a.measure) - MEASURES.indexOf(b.measure) ||
        b.end - a.end,
    );
}

function content(model: Model) {
  const [, layer, device] = bookColumns<Row>(model, (row) => model.data.books[row.book]);
  return [
    caption(model, "Levels of memory", "details"),
    table<Row>({
      name: "details",
      rows: rowsOf(model),
      pageSize: 50,
      rowClass: (row) => row.scope === "library" && "minor",
      columns: [
        column("scope", "Scope", "text"),
        column("pid", "PID", "id", (row) => model.processes.get(row.process)?.pid),
        layer,
        device,
        column("library", "Library", "path", (row) => model.data.texts[row.library]),
        column("measure", "Measure", "text"),
        column("current", state.cursor === null ? "Latest" : "At cursor", "bytes"),
        column("start", "Start", "bytes"),
        column("end", "End", "bytes"),
        column("delta", "Delta", "change", (row) => row.end - row.start),
        column("min", "Min", "bytes"),
        column("max", "Max", "bytes"),
      ],
    }),
  ];
}

export const detailsPanel: Panel = {
  id: "details",
  title: "Details",
  hasData: (model) => model.levels.length > 0,
  render: (model) => live([...SELECTION, "cursor"], () => content(model)),
};
