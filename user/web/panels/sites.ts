import { sparkline } from "../charts/sparkline";
import type { Site } from "../data";
import type { Model } from "../model/model";
import { choice, searchBox } from "../ui/controls";
import { bar, h, note } from "../ui/dom";
import { words } from "../ui/format";
import { live, state } from "../ui/store";
import { column, table } from "../ui/table";
import { growth, verdictTag, withInspector } from "./inspector";
import { bookColumns, type Panel, SELECTION } from "./panel";

const VERDICTS = ["leak", "late_release", "unknown", "bounded", "cache", "startup", "transient"];

type Row = Site & { index: number };

function matches(model: Model, site: Site): boolean {
  const term = state.filter.toLowerCase();
  const has = (text?: string | null) => text?.toLowerCase().includes(term);
  return Boolean(
    !term ||
    [model.siteName(site), site.id, site.via, model.data.books[site.book].layer].some(has) ||
    model.stacks.of(site).some((place) => has(place.function) || has(place.file)),
  );
}

function siteTable(model: Model) {
  const { sites, books } = model.data;
  const retained = state.range && model.cohorts.tallies(state.range);
  const retainedBy = (row: Row) => retained?.get(row.index)?.persistentBytes ?? 0;
  const rows = sites
    .map((site, index): Row => ({ ...site, index }))
    .filter((site) => (site.id ?? site.folded) && model.shows(books[site.book].process))
    .filter((site) => (!state.verdict || site.verdict === state.verdict) && matches(model, site));
  if (!rows.length) return note("No site matches.");
  if (retained) rows.sort((a, b) => retainedBy(b) - retainedBy(a));
  const worth = model.data.run.sampled ? " (estimate)" : "";
  return table<Row>({
    name: "sites",
    pageSize: 20,
    rows,
    columns: [
      column(
        "line",
        "Site",
        "code",
        (row) => model.siteName(row),
        (row) => h("span", {}, model.siteName(row), h("small", {}, model.siteDetail(row))),
      ),
      column("verdict", "Verdict", "text", undefined, verdictTag),
      ...bookColumns<Row>(model, (row) => books[row.book]),
      !!retained && column("retained", "Kept by range", "bytes", retainedBy),
      column("live", `Live at end${worth}`, "bytes"),
      column("atPeak", `At peak${worth}`, "bytes"),
      column("growth", "Growth", "count", (row) => row.perStep ?? row.perHour, growth),
      column(
        "history",
        model.data.run.steps ? "By step" : "Over time",
        "count",
        (row) => row.history?.slice(1).reduce((sum, change) => sum + change, 0),
        (row) => sparkline(row.history, 72, 18),
      ),
    ],
    pick: (row) => model.pickSite(row.index),
    isPicked: (row) => row.index === model.siteIndex,
    pickKeys: ["site", "book"],
  });
}

export const sitesPanel: Panel = {
  id: "sites",
  title: "Sites",
  hasData: (model) => model.data.sites.length > 0,
  render(model) {
    const present = VERDICTS.filter((each) => model.data.sites.some((s) => s.verdict === each));
    const options = present.map((each): [string, string] => [each, words(each)]);
    return withInspector(
      model,
      bar(
        searchBox("filter", "Filter by function, file or layer"),
        present.length > 1 && choice("verdict", "Verdict", [["", "all"], ...options]),
      ),
      live([...SELECTION, "filter", "verdict"], () => [siteTable(model)]),
    );
  },
};
