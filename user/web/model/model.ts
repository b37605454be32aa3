// A run's data, and what the state means for it.
import type { Book, Process, RunData, Site } from "../data";
import { baseName, deviceName, duration, plural } from "../ui/format";
import { type Span, type State, state, update } from "../ui/store";
import { Blocks } from "./blocks";
import { Cohorts } from "./cohorts";
import { Level } from "./level";
import { clamp, countUpTo, groupBy } from "./numbers";
import { Stacks } from "./stacks";

/** As enum mark_kind. */
const MARK_KINDS = ["mark", "signal", "exit", "kill"] as const;

export interface Mark {
  kind: (typeof MARK_KINDS)[number];
  process: number;
  time: number;
  text: string;
}

export type Step = Record<"process" | "number" | "from" | "to", number>;

export class Model {
  readonly whole: Span;
  /** The instants that a selection can end on. None means any. */
  readonly grid: number[];
  readonly stacks: Stacks;
  readonly cohorts: Cohorts;
  readonly blocks: Blocks;
  readonly levels: Level[];
  readonly marks: Mark[];
  readonly steps: Map<number, Step[]>;
  readonly processes: Map<number, Process>;
  /** The lines of each file, by its path. */
  readonly sources: Map<string, string[]>;
  /** What the charts show at first. */
  readonly opening: Span;
  private readonly firstBook: number;

  constructor(readonly data: RunData) {
    const { marks, steps, books } = data;
    const grids = [data.cohorts.grid, data.levelGrid].filter((grid) => grid.length);
    this.whole = [data.run.from, data.run.to];
    this.grid = grids.sort((a, b) => a.length - b.length)[0] ?? [];
    this.stacks = new Stacks(data);
    this.cohorts = new Cohorts(data.cohorts);
    this.blocks = new Blocks(data);
    this.levels = data.levels.map((level) => new Level(level, data.levelGrid));
    this.processes = new Map(data.processes.map((process) => [process.id, process]));
    this.sources = new Map(
      data.sources.map(({ path, text }) => [this.stacks.text(path), text.split(/\r?\n/)]),
    );
    this.marks = marks.time.map((time, i) => ({
      kind: MARK_KINDS[marks.kind[i]],
      process: marks.process[i],
      time,
      text: this.stacks.text(marks.text[i]),
    }));
    this.steps = groupBy(
      steps.from.map((from, i) => ({
        process: steps.process[i],
        number: steps.number[i],
        from,
        to: from + steps.length[i],
      })),
      (step) => step.process,
    );
    const [largest] = [...books].sort((a, b) => +b.isMain - +a.isMain || b.peak - a.peak);
    const named = data.findings.find((finding) => !finding.suppressed && finding.book >= 0);
    this.firstBook = named?.book ?? books.indexOf(largest);
    this.opening = this.busySpan();
  }

  /** Start-up and exit can take most of a run. This has the steps, the peak and any OOM. */
  private busySpan(): Span {
    const { books, ooms } = this.data;
    const level = this.level("book", "live", { book: this.firstBook });
    const steps = [...this.steps.values()].flatMap((own) => [own[0].from, own[own.length - 1].to]);
    const ends =
      steps.length || !level ? steps : [level.time[0], level.time[level.time.length - 1]];
    const failures = [...ooms, ...this.marks.filter(({ kind }) => kind === "kill")];
    const times = [
      ...ends,
      ...failures.map(({ time }) => time),
      books[this.firstBook]?.peakTime ?? 0,
    ];
    const [from, to] = [Math.min(...times), Math.max(...times)];
    const [start, end] = [this.whole[0], Math.max(this.whole[1], this.whole[0] + 1)];
    const margin = Math.ceil((to - from) / 12);
    if (!books.length || !margin || to - from > 0.6 * (end - start) || to <= start)
      return [start, end];
    return [Math.max(from - margin, start), Math.min(to + margin, end)];
  }

  get bookIndex(): number {
    return state.book ?? this.firstBook;
  }

  /** There is none if nothing was allocated. */
  get book(): Book | undefined {
    return this.data.books[this.bookIndex];
  }

  get process(): number {
    return this.book?.process ?? this.data.processes[0]?.id ?? 0;
  }

  /** The chosen site, or else the first of the chosen book's. */
  get siteIndex(): number {
    return (
      state.site ?? this.data.sites.findIndex((site) => site.id && site.book === this.bookIndex)
    );
  }

  get span(): Span {
    return state.range ?? this.whole;
  }

  get window(): Span {
    return state.zoom ?? this.opening;
  }

  get isZoomed(): boolean {
    return this.window[0] > this.whole[0] || this.window[1] < this.whole[1];
  }

  get markers(): number[] {
    const signals = this.marks.filter((mark) => mark.kind === "signal");
    return state.markers ?? this.snapAll(signals.map((mark) => mark.time));
  }

  /** Whether tables have that process's rows. 0 is no one process. */
  shows(process: number): boolean {
    return state.everyProcess || !process || process === this.process;
  }

  level(scope: string, measure: string, where: { process?: number; book?: number }, library = 0) {
    return this.levels.find(
      ({ about }) =>
        about.scope === scope &&
        about.measure === measure &&
        about.library === library &&
        about.book === (where.book ?? -1) &&
        about.process === (where.process ?? about.process),
    );
  }

  snap(time: number): number {
    const inside = Math.round(clamp(time, ...this.whole));
    if (!this.grid.length) return inside;
    const next = Math.min(countUpTo(this.grid, inside), this.grid.length - 1);
    const [before, after] = [this.grid[Math.max(next - 1, 0)], this.grid[next]];
    return inside - before < after - inside ? before : after;
  }

  snapAll(times: number[]): number[] {
    return [...new Set(times.map((time) => this.snap(time)))].sort((a, b) => a - b);
  }

  /** Removes the marker within `reach` of the time, or else adds one there. */
  toggleMarker(time: number, reach = 0) {
    const kept = this.markers.filter(
      (marker) => Math.abs(marker - time) > reach && marker !== this.snap(time),
    );
    update({ markers: kept.length < this.markers.length ? kept : [...kept, time] });
  }

  pickSite(site: number, block: number | null = null) {
    update({ site, block, book: this.data.sites[site].book });
  }

  correct({ range, zoom, cursor, markers, book, site, everyProcess }: State): Partial<State> {
    const ends = range ? this.snapAll(range) : [];
    const [from, to] = (zoom ?? this.whole).map((time) => Math.round(clamp(time, ...this.whole)));
    const known = book !== null && book in this.data.books ? book : null;
    const chosen = this.data.books.at(known ?? this.firstBook);
    return {
      range: ends.length ? [ends[0], ends[ends.length - 1]] : null,
      zoom: zoom && from < to ? [from, to] : null,
      cursor: cursor === null ? null : this.snap(cursor),
      markers: markers && this.snapAll(markers),
      book: known,
      // With every process in the tables, none of them depends on which is chosen.
      process: everyProcess ? 0 : (chosen?.process ?? 0),
      layer: `${chosen?.layer} ${chosen?.device === "host"}`,
      site: site !== null && site in this.data.sites ? site : null,
    };
  }

  /** An imported file without times has only an order. */
  timeName(time: number, resolution?: number): string {
    if (this.data.run.hasTimes) return duration(time, resolution);
    return `${Number(((100 * time) / (this.whole[1] || 1)).toFixed(2))}%`;
  }

  processName(id: number): string {
    const process = this.processes.get(id);
    return process?.rank == null ? `pid ${process?.pid}` : `rank ${process.rank}`;
  }

  bookName(book: Book): string {
    const name = `${book.layer} on ${deviceName(book.device)}`;
    return this.processes.size > 1 ? `${this.processName(book.process)} · ${name}` : name;
  }

  /** What tells apart the sites of one line: the operator, or else the line's caller. */
  siteDetail(site: Site): string {
    const places = this.stacks.of(site);
    const own = places.findIndex(({ label }) => label === this.siteName(site));
    const caller = own >= 0 && places[own].role === "native" && places[own + 1]?.label;
    return caller ? `← ${caller}` : (site.via ?? "");
  }

  siteName(site: Site): string {
    if (site.id) return this.stacks.text(site.line);
    const library = baseName(this.stacks.text(site.library));
    return `${plural(site.folded ?? 0, "smaller site")} of ${library}`;
  }
}
