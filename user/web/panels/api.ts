// The times of the runtime's calls, from --api.
import type { ViewRow } from "../data";
import type { Model } from "../model/model";
import { h, note } from "../ui/dom";
import { live } from "../ui/store";
import { column, table } from "../ui/table";
import { type Panel, viewNotes, viewRows } from "./panel";

function tables(model: Model) {
  const calls = viewRows(model, "api", "calls");
  const transfers = viewRows(model, "api", "transfers");
  const ifAny = (key: string, title: string) =>
    calls.some((row) => row[key]) && column<ViewRow>(key, title, "count");
  return [
    calls.length > 0 &&
      table<ViewRow>({
        name: "api",
        rows: calls,
        columns: [
          column("name", "Function", "code"),
          column("category", "Category", "text"),
          column("calls", "Calls", "count"),
          ifAny("errors", "Errors"),
          ifAny("never_returned", "No return"),
          ifAny("untimed", "Untimed"),
          column("total_ns", "Total", "latency"),
          column("self_ns", "Self", "latency"),
          column("mean_ns", "Mean", "latency"),
          column("p50_ns", "P50", "latency"),
          column("p99_ns", "P99", "latency"),
          column("max_ns", "Max", "latency"),
        ],
      }),
    transfers.length > 0 && h("h3", {}, "Copies and sets"),
    transfers.length > 0 &&
      table<ViewRow>({
        name: "transfers",
        rows: transfers,
        columns: [
          column("direction", "Direction", "text"),
          column("calls", "Calls", "count"),
          column("bytes", "Bytes", "bytes"),
        ],
      }),
  ];
}

export const apiPanel: Panel = {
  id: "api",
  title: "API calls",
  hasData: (model) => "api" in model.data.views,
  render: (model) =>
    h(
      "div",
      {},
      note("Of every process, over the whole run."),
      ...viewNotes(model, "api"),
      live(["exact"], () => tables(model)),
    ),
};
