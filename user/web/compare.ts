// The page of two runs.
import { chosenFrames, flameGraph, type FlameNode, framesChoice } from "./charts/flame";
import type { BookPair, CompareData, LaunchPair, Side, SitePair } from "./data";
import { isPython, Stacks } from "./model/stacks";
import { swatch } from "./panels/flame";
import { figures } from "./panels/inspector";
import { stackList } from "./panels/stack";
import { choice, displayOptions, searchBox } from "./ui/controls";
import { bar, type Child, h, note } from "./ui/dom";
import { bytes, change, count } from "./ui/format";
import { correctWith, live, state, update } from "./ui/store";
import { column, table } from "./ui/table";

type Pair = { base?: Side; new?: Side };
type SiteRow = SitePair & { index: number };

const changeOf = (pair: Pair, key: keyof Side) => (pair.new?.[key] ?? 0) - (pair.base?.[key] ?? 0);
const bookName = ({ rank, layer, device }: BookPair) =>
  `${rank === null ? "" : `rank ${rank}: `}${layer} on ${device}`;

function signed(value: number | null): Child {
  if (value === null) return "–";
  return h("span", { class: value > 0 ? "grew" : value < 0 ? "shrank" : "" }, change(value));
}

function changeColumn<Row>(key: string, title: string, value: (row: Row) => number | null) {
  return column<Row>(key, title, "change", value, (row) => signed(value(row)));
}

function matchOf(pair: SitePair): string {
  if (!pair.base || !pair.new) return pair.new ? "new" : "gone";
  return pair.base.id === pair.new.id ? "same" : "moved";
}

function fill({ change, value }: FlameNode): string {
  const strength = change ? 25 + (75 * Math.abs(change)) / value : 0;
  return `color-mix(in srgb, var(--flame-${change > 0 ? "grew" : "shrank"}) ${strength}%, var(--flame-plumbing))`;
}

class Comparison {
  readonly stacks: Stacks;
  readonly hasPython: boolean;

  constructor(readonly data: CompareData) {
    this.stacks = new Stacks(data);
    this.hasPython = data.sites.some((site) => this.stacks.of(site).some(isPython));
  }

  /** Sites come with the largest change first. */
  get book(): number {
    return state.book ?? this.data.sites[0]?.book ?? 0;
  }

  get sites(): SiteRow[] {
    return this.data.sites.flatMap((site, index) =>
      site.book === this.book ? { ...site, index } : [],
    );
  }

  get site(): number {
    return state.site ?? this.sites[0]?.index ?? -1;
  }

  get measure(): keyof Side {
    const changed = (key: keyof Side) => this.sites.some((site) => changeOf(site, key));
    if (state.flame) return state.flame === "end" ? "live" : "atPeak";
    return changed("atPeak") || !changed("live") ? "atPeak" : "live";
  }
}

function bookTable(comparison: Comparison): HTMLElement {
  const { books } = comparison.data;
  const sides = (key: keyof Side, name: string, title: string) => [
    column<BookPair>(`base_${name}_bytes`, `Base ${title}`, "bytes", (row) => row.base?.[key]),
    column<BookPair>(`new_${name}_bytes`, `New ${title}`, "bytes", (row) => row.new?.[key]),
    changeColumn<BookPair>(`${name}_change`, "Change", (row) =>
      row.base && row.new ? changeOf(row, key) : null,
    ),
  ];
  return table<BookPair>({
    name: "books",
    rows: books,
    pageSize: 10,
    columns: [
      column("book", "Book", "text", bookName),
      ...sides("atPeak", "peak", "peak"),
      ...sides("live", "live", "at end"),
    ],
    pick: (row) => update({ book: books.indexOf(row), site: null }),
    isPicked: (row) => books.indexOf(row) === comparison.book,
    pickKeys: ["book"],
  });
}

/** A site is as wide as the larger of its two sizes, so one that is gone still shows. */
function differences(comparison: Comparison): Child {
  const { stacks, measure } = comparison;
  const weights = comparison.sites
    .map((site) => ({
      site: site.index,
      places: stacks.of(site),
      name: stacks.text(site.line),
      value: Math.max(site.base?.[measure] ?? 0, site.new?.[measure] ?? 0),
      change: changeOf(site, measure),
    }))
    .filter(({ value }) => value);
  if (!weights.length) return note("Neither run has live bytes there.");
  return flameGraph({
    title: bookName(comparison.data.books[comparison.book]),
    weights,
    frames: chosenFrames(comparison.hasPython),
    describe: (node) => (node.change ? change(node.change) : "No change"),
    fill,
    pick: (site) => update({ site }),
  });
}

function siteTable(comparison: Comparison): Child {
  const rows = comparison.sites.filter(
    (site) => changeOf(site, "live") || changeOf(site, "atPeak"),
  );
  if (!rows.length) return note("No site of this book changed.");
  return table<SiteRow>({
    name: "sites",
    pageSize: 10,
    rows,
    columns: [
      column(
        "line",
        "Site",
        "code",
        (row) => comparison.stacks.text(row.line),
        (row) => h("span", {}, comparison.stacks.text(row.line), h("small", {}, row.via)),
      ),
      column("match", "Match", "text", matchOf),
      changeColumn("peak_change", "Change at peak", (row) => changeOf(row, "atPeak")),
      changeColumn("live_change", "Change at end", (row) => changeOf(row, "live")),
    ],
    pick: (row) => update({ site: row.index }),
    isPicked: (row) => row.index === comparison.site,
    pickKeys: ["site"],
  });
}

function inspect({ data, stacks, site: index }: Comparison): Child[] {
  if (index < 0) return [];
  const site = data.sites[index];
  const both = (key: keyof Side | "allocations", show: (value: number) => string) =>
    [site.base, site.new].map((side) => (side ? show(side[key]) : "none")).join(" → ");
  return [
    h("h3", { class: "code" }, stacks.text(site.line)),
    figures([
      ["At peak", both("atPeak", bytes)],
      ["Live at end", both("live", bytes)],
      ["Allocations", both("allocations", count)],
    ]),
    ...stackList(stacks, site),
  ];
}

function launches({ launches = [], launchCount = 0, launchLayer }: CompareData): Child[] {
  return [
    h("h2", {}, `Launches that differ in layer ${launchLayer}`),
    launchCount > launches.length &&
      note(`These are the first ${count(launches.length)} of ${count(launchCount)}.`),
    launches.length
      ? table<LaunchPair>({
          name: "launches",
          rows: launches,
          columns: [
            column("row", "Row", "id"),
            column("device", "Device", "text"),
            column("name", "Name", "code"),
            column("base", "Base", "change"),
            column("new", "New", "change"),
            changeColumn("change", "Change", (row) => (row.new ?? 0) - (row.base ?? 0)),
          ],
        })
      : note("None does."),
  ];
}

function notices(data: CompareData): Child[] {
  const notice = (text: string, isWarning: boolean) =>
    h("p", { class: isWarning ? "notice warning" : "notice" }, text);
  return [
    data.gate && notice(`Gate max-growth ${data.gate}: ${data.gateWhy}.`, data.gate !== "passed"),
    ...[data.base, data.new].map(
      ({ name, complete }) =>
        !complete && notice(`${name} is incomplete, so its figures may be wrong.`, true),
    ),
    (data.base.sampled || data.new.sampled) &&
      notice("Stacks were sampled, so sites are estimates. Books are exact.", false),
    data.siteCount > data.sites.length &&
      notice(
        `Of ${count(data.siteCount)} sites, the page has the ${count(data.sites.length)} that changed most.`,
        false,
      ),
  ];
}

function sitesSection(comparison: Comparison): HTMLElement {
  const moments: [string, string][] = [
    ["peak", "At the peak"],
    ["end", "At the end"],
  ];
  const moment = () => (comparison.measure === "live" ? "end" : "peak");
  const content = h(
    "div",
    {},
    live(["book", "exact"], () => [siteTable(comparison)]),
    h("h2", {}, "Differential flame graph"),
    bar(
      choice("flame", "Moment", moments, moment, ["book"]),
      framesChoice(comparison.hasPython),
      searchBox("search", "Search frames"),
    ),
    live(["book", "flame", "frames"], () => [differences(comparison)]),
    h(
      "div",
      { class: "legend" },
      swatch("flame-grew", "grew"),
      swatch("flame-shrank", "shrank"),
      "A site is as wide as the larger of its two sizes.",
    ),
  );
  const inspector = live(["site", "book", "exact"], () => inspect(comparison), "inspector");
  return h(
    "section",
    { class: "card" },
    h("h2", {}, "Sites that changed"),
    h("div", { class: "split" }, content, inspector),
  );
}

export function comparePage(data: CompareData): HTMLElement {
  const comparison = new Comparison(data);
  const title = `${data.base.name} → ${data.new.name}`;
  document.title = `${title} · msleaks-bpf`;
  correctWith(({ book, site }) => ({
    book: book !== null && book in data.books ? book : null,
    site: site !== null && site in data.sites ? site : null,
  }));
  return h(
    "main",
    {},
    h("header", {}, h("h1", {}, h("span", {}, "msleaks-bpf compare"), title), displayOptions()),
    ...notices(data),
    data.books.length
      ? h(
          "section",
          { class: "card" },
          h("h2", {}, "Books"),
          live(["exact"], () => [bookTable(comparison)]),
        )
      : note("Neither run allocated anything."),
    data.launches && live(["exact"], () => launches(data), "card"),
    data.sites.length > 0 && sitesSection(comparison),
  );
}
