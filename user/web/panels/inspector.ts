// The chosen site or block, beside a table.
import { sparkline } from "../charts/sparkline";
import type { Site } from "../data";
import type { Model } from "../model/model";
import { greatest, runningSums } from "../model/numbers";
import type { Place } from "../model/stacks";
import { type Child, h, note } from "../ui/dom";
import { bytes, count, words } from "../ui/format";
import { live, state } from "../ui/store";
import { stackList } from "./stack";

export function verdictTag(site: Site): Child {
  const tones: Partial<Record<string, string>> = { leak: "bad", late_release: "warn" };
  const tone = site.suppressed ? "" : (tones[site.verdict ?? ""] ?? "");
  const text = site.segmentsOf ? "segments" : words(site.verdict ?? "");
  const title = site.segmentsOf ? `Segments of the ${site.segmentsOf} pool` : site.reason;
  return text && h("span", { class: `tag ${tone}`, title: title ?? undefined }, text);
}

export function growth({ perStep, perHour }: Site): string {
  const rate = perStep ?? perHour;
  return rate ? `${bytes(rate < 1 ? rate : Math.round(rate))}/${perStep ? "step" : "h"}` : "";
}

export function figures(pairs: [string, Child][]): HTMLElement {
  const known = pairs.filter(([, value]) => value);
  return h(
    "dl",
    { class: "figures" },
    ...known.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))),
  );
}

function history(site: Site): Child {
  const most = greatest(runningSums(site.history ?? []));
  const line = most > 0 && sparkline(site.history, 360, 48);
  const when = site.byTime ? "over time" : "as each step ended";
  return line && h("figure", {}, line, note(`Live bytes ${when}, up to ${bytes(most)}`));
}

/** The line that names the site comes with its neighbours. */
function sourceLines(model: Model, { file, line, label }: Place, siteName: string): Child {
  const text = model.sources.get(file ?? "");
  if (!text || !line || line > text.length) return null;
  const reach = label === siteName ? 2 : 0;
  const first = Math.max(line - reach, 1);
  const lines = text.slice(first - 1, line + reach);
  const indent = Math.min(...lines.filter((each) => each.trim()).map((each) => each.search(/\S/)));
  const rows = lines.map((each, i) =>
    h(first + i === line ? "b" : "span", {}, each.slice(indent) || " "),
  );
  return h("code", { class: "lines" }, ...rows);
}

function describe(model: Model, site: Site): Child[] {
  const about = [
    state.block !== null && `block ${state.block}`,
    site.id && `site ${site.id.slice(0, 8)}`,
    model.bookName(model.data.books[site.book]),
    site.via && `via ${site.via}`,
    site.estimated && "estimated from sampled stacks",
  ];
  return [
    h("h3", { class: "code" }, model.siteName(site)),
    note(about.filter(Boolean).join(" · ")),
    h("p", {}, verdictTag(site), " ", site.reason, site.suppressed && " (suppressed)"),
    figures([
      ["Live at end", bytes(site.live)],
      ["Blocks", count(site.blocks)],
      ["At peak", bytes(site.atPeak)],
      ["Allocations", count(site.allocations)],
      ["Growth", growth(site)],
      ["Unreachable", site.unreachable ? bytes(site.unreachable) : null],
    ]),
    history(site),
    ...stackList(model.stacks, site, (place) => sourceLines(model, place, model.siteName(site))),
  ];
}

export function withInspector(model: Model, ...content: Child[]): HTMLElement {
  const inspector = live(
    ["site", "block", "book", "exact"],
    () => (model.siteIndex < 0 ? [] : describe(model, model.data.sites[model.siteIndex])),
    "inspector",
  );
  return h("div", { class: "split" }, h("div", {}, ...content), inspector);
}
