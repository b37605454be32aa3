// The ranks side by side, on one scale.
import { chart } from "../charts/chart";
import type { Device, ViewRow } from "../data";
import type { Model } from "../model/model";
import { greatest } from "../model/numbers";
import { h, note } from "../ui/dom";
import { deviceName } from "../ui/format";
import { live, update } from "../ui/store";
import { column, table } from "../ui/table";
import { type Panel, viewNotes, viewRows } from "./panel";
import { bookLines } from "./timelines";

const CHARTS = 16;

const oddTag = (row: ViewRow) =>
  row.odd !== null && h("span", { class: "tag bad" }, `odd ${row.odd}`);

/** Ranks on different machines can share a pid. */
function bookOf(model: Model, row: ViewRow): number {
  return model.data.books.findIndex(
    ({ pid, process, layer, device, peak }) =>
      pid === row.pid &&
      model.processes.get(process)?.rank === row.rank &&
      layer === row.layer &&
      device === row.device &&
      peak === row.peak_bytes,
  );
}

function charts(model: Model, rows: ViewRow[]): HTMLElement[] {
  const shown = rows.slice(0, CHARTS).sort((a, b) => Number(a.rank) - Number(b.rank));
  const indexes = shown.map((row) => bookOf(model, row));
  const levels = model.levels.filter(({ about }) => indexes.includes(about.book));
  const top = greatest(levels.map((level) => level.gauge(model.whole)?.max ?? 0));
  return shown.map((row, i) => {
    const book = model.data.books[indexes[i]];
    return chart(model, {
      title: h("span", {}, `Rank ${row.rank} `, oddTag(row)),
      height: 100,
      process: book.process,
      device: book.device,
      top,
      lines: (edges) =>
        bookLines(model, book, edges).map((line) => ({
          ...line,
          label: line.label.split(" ").pop() ?? "",
        })),
    });
  });
}

function content(model: Model) {
  const all = viewRows(model, "ranks", "ranks");
  const isHost = model.book?.device === "host";
  const alike = all.filter(
    (row) => row.layer === model.book?.layer && (row.device === "host") === isHost,
  );
  const rows = alike.length ? alike : all.filter((row) => row.layer === all[0].layer);
  return [
    ...viewNotes(model, "ranks"),
    note(
      `Layer ${rows[0].layer} of each rank, on one scale. Choose a row to see that rank in the other tabs.`,
    ),
    h("div", { class: "multiples" }, ...charts(model, rows)),
    table<ViewRow>({
      name: "ranks",
      rows,
      columns: [
        column("rank", "Rank", "id"),
        column("host", "Host", "text"),
        column("pid", "PID", "id"),
        column("device", "Device", "text", undefined, (row) => deviceName(row.device as Device)),
        column("live_bytes", "Live at end", "bytes"),
        column("peak_bytes", "Peak", "bytes"),
        column("peak_above_median_bytes", "Against median", "change"),
        column("leak_bytes_per_step", "Leak per step", "bytes"),
        column("odd", "Unlike the others", "text", undefined, oddTag),
        column("line", "Most of all at", "code"),
      ],
      pick: (row) => update({ book: bookOf(model, row), site: null, block: null }),
      isPicked: (row) => bookOf(model, row) === model.bookIndex,
      pickKeys: ["book"],
    }),
  ];
}

export const ranksPanel: Panel = {
  id: "ranks",
  title: "Ranks",
  hasData: (model) => new Set(viewRows(model, "ranks", "ranks").map((row) => row.rank)).size > 1,
  render: (model) => live(["layer", "exact"], () => content(model)),
};
