import type { ViewRow } from "../data";
import type { Model } from "../model/model";
import { searchBox } from "../ui/controls";
import { bar, h, note } from "../ui/dom";
import { live, state } from "../ui/store";
import { column, table } from "../ui/table";
import { type Panel, viewNotes, viewRows } from "./panel";

function regionTable(model: Model) {
  const pid = model.processes.get(model.process)?.pid;
  const rows = viewRows(model, "maps", "regions").filter(
    (row) =>
      (state.everyProcess || row.pid === pid) &&
      `${row.permissions} ${row.name ?? ""}`.includes(state.search),
  );
  if (!rows.length)
    return note(state.search ? "No mapping matches." : "No map of this process was read.");
  return table<ViewRow>({
    name: "maps",
    rows,
    pageSize: 50,
    columns: [
      state.everyProcess && column("pid", "PID", "id"),
      column("permissions", "Type", "code"),
      column("size", "Size", "bytes"),
      column("low", "Low address", "code"),
      column("high", "High address", "code"),
      column("name", "Name", "text"),
    ],
  });
}

export const mapsPanel: Panel = {
  id: "maps",
  title: "Memory map",
  hasData: (model) => "maps" in model.data.views,
  render: (model) =>
    h(
      "div",
      {},
      bar(
        searchBox("search", "Filter by name or type"),
        ...(model.data.views.maps
          ? [note("The last map that was read.")]
          : viewNotes(model, "maps")),
      ),
      live(["process", "everyProcess", "search", "exact"], () => [regionTable(model)]),
    ),
};
