// The chosen process over time: its layers on each device, its sites, and the host's memory.
import { chart, levelLine, type Line } from "../charts/chart";
import type { Book, Device } from "../data";
import type { Model } from "../model/model";
import { countUpTo, groupBy } from "../model/numbers";
import { h } from "../ui/dom";
import { deviceName, roundBytes } from "../ui/format";
import { live, state } from "../ui/store";

const BANDS = 6;

/** A layer has the same colour on every page. */
const LAYER_COLOURS: Partial<Record<string, string>> = {
  hal: "grey",
  pta_workspace: "c2",
  atb: "c3",
  rt_pool: "c4",
  custom: "c5",
  heap: "c2",
};

export function bookLines(model: Model, book: Book, edges: number[]): Line[] {
  const where = { book: model.data.books.indexOf(book) };
  const colour = LAYER_COLOURS[book.layer] ?? "c1";
  const reserved = model.level("book", "reserved", where);
  const label = reserved ? `${book.layer} allocated` : book.layer;
  return [
    ...levelLine(reserved, edges, {
      label: `${book.layer} reserved`,
      colour: colour === "c1" ? "c0" : colour,
      style: "dashed",
    }),
    ...levelLine(model.level("book", "live", where), edges, { label, colour, style: "area" }),
  ];
}

function deviceChart(model: Model, device: Device, books: Book[], height: number): HTMLElement {
  const capacity = books.find((book) => book.capacity)?.capacity;
  const name = device === "host" ? "Host" : deviceName(device);
  return chart(model, {
    title: `${name} by layer${capacity ? `, of ${roundBytes(capacity)}` : ""}`,
    height,
    process: model.process,
    device,
    lines: (edges) => books.flatMap((book) => bookLines(model, book, edges)),
  });
}

/** Sites that share a line share a band. Leaks lie at the bottom, where their slope shows. */
function bandsOf(model: Model): [line: string, sites: number[]][] {
  const { sites } = model.data;
  const own = [...sites.keys()].filter((i) => sites[i].book === model.bookIndex && sites[i].id);
  const byLine = (i: number) =>
    model.siteName(sites[i]) + (sites[i].verdict === "leak" ? " (leak)" : "");
  const inDetail = (i: number) => `${byLine(i)} ${model.siteDetail(sites[i])}`;
  const hasFewLines = new Set(own.map(byLine)).size < BANDS / 2 + 1;
  const lines = [...groupBy(own, hasFewLines ? inDetail : byLine)].map(([line, members]) => ({
    line,
    members,
    leaks: members.some((i) => sites[i].verdict === "leak"),
    weight: members.reduce((sum, i) => sum + Math.max(sites[i].atPeak, sites[i].live), 0),
  }));
  lines.sort((a, b) => +b.leaks - +a.leaks || b.weight - a.weight);
  const picked = lines.findIndex(({ members }) => members.includes(state.site ?? -1));
  if (picked >= BANDS) lines[BANDS - 1] = lines[picked];
  return lines.slice(0, BANDS).map(({ line, members }) => [line, members]);
}

function siteLines(model: Model, edges: number[]): Line[] {
  const total = model.level("book", "live", { book: model.bookIndex })?.sample(edges);
  if (!total) return [];
  const bands = bandsOf(model);
  const grid = model.data.cohorts.grid;
  // Each pixel shows its fullest moment, or else the last instant that the page has.
  const times = total.highTime.map((time) => grid[countUpTo(grid, time) - 1] ?? time);
  const groups = model.data.sites.map((site) =>
    site.book === model.bookIndex ? bands.length : -1,
  );
  bands.forEach(([, members], band) => members.forEach((site) => (groups[site] = band)));
  const values = model.cohorts.liveAt(times, groups, bands.length + 1);
  const lines = bands.map(([label, members], i): Line => ({
    label,
    colour: `c${i}`,
    style: "stacked",
    values: values[i],
    pick: () => model.pickSite(members[0]),
  }));
  if (values[bands.length].some(Boolean))
    lines.push({
      label: "other sites",
      colour: "faint",
      style: "stacked",
      values: values[bands.length],
    });

  return [...lines, { label: "total", colour: "grey", style: "line", values: total.high }];
}

function siteChart(model: Model): HTMLElement | undefined {
  const { book } = model;
  return (
    book &&
    chart(model, {
      title: `Live bytes by site: ${model.bookName(book)}`,
      height: 220,
      process: book.process,
      device: book.device,
      book,
      labelled: true,
      lines: (edges) => siteLines(model, edges),
    })
  );
}

/** VSS has a chart of its own, since it is often a hundred times the rest. */
const HOST_CHARTS: [title: string, scope: string, measures: [string, string][]][] = [
  ["System memory", "system", [["used", "used"]]],
  [
    "Process: resident",
    "process",
    [
      ["rss", "RSS"],
      ["pss", "PSS"],
    ],
  ],
  ["Process: virtual", "process", [["vss", "VSS"]]],
];

function hostCharts(model: Model): HTMLElement[] {
  return HOST_CHARTS.flatMap(([title, scope, measures]) => {
    const process = scope === "system" ? 0 : model.process;
    const levels = measures.map(([measure]) => model.level(scope, measure, { process }));
    const lines = (edges: number[]) =>
      measures.flatMap(([, label], i) =>
        levelLine(levels[i], edges, {
          label,
          colour: i ? "c0" : "c1",
          style: i ? "dashed" : "area",
        }),
      );
    return levels.some(Boolean) ? chart(model, { title, height: 90, process, lines }) : [];
  });
}

function processCharts(model: Model) {
  const books = model.data.books.filter((book) => book.process === model.process && book.peak);
  const devices = [...groupBy(books, (book) => book.device)].filter(
    // The chart by site has shown a lone book already.
    ([, [first, second]]) =>
      second || first !== model.book || model.level("book", "reserved", { book: model.bookIndex }),
  );
  const isAside = (device: Device) => device === "host" && model.book?.device !== "host";
  const charts = (aside: boolean) =>
    devices
      .filter(([device]) => isAside(device) === aside)
      .map(([device, ofDevice]) => deviceChart(model, device, ofDevice, aside ? 90 : 140));
  return [
    ...charts(false),
    h("div", { class: "multiples" }, ...charts(true), ...hostCharts(model)),
  ];
}

export function timelines(model: Model): HTMLElement {
  return h(
    "section",
    { id: "timelines", class: "card", "aria-label": "Timelines" },
    live(["book", "site"], () => [siteChart(model)]),
    live(["book"], () => processCharts(model)),
  );
}
