// What user/page writes. Times are nanoseconds from the capture's start, and sizes are bytes.

/** An index into `texts`. */
type Text = number;
/** Each number is the difference from the one before. */
type Changes = number[];

export interface StackData {
  texts: (string | null)[];
  places: Record<"label" | "function" | "file" | "binary" | "address", Text[]> &
    Record<"line" | "role", number[]>;
}

export interface HasStack {
  /** Places, innermost first. */
  stack?: number[];
  stackNote?: string;
  via?: string;
}

export interface Run {
  version: string | null;
  host: string | null;
  origin: string | null;
  startedMs: number;
  from: number;
  to: number;
  hasTimes: boolean;
  complete: boolean;
  filtered: boolean;
  sampled: boolean;
  /** Of a rolled capture. Before it, only the blocks that were still live then are known. */
  droppedUntil: number | null;
  events: number;
  steps: number;
  stepSource: string;
  stepWarning: string;
  scope: string;
  unseen: string;
}

export interface Process {
  id: number;
  pid: number;
  rank: number | null;
  command: string | null;
  scanned: boolean;
}

export type Device = number | "host" | null;

export interface BookKey {
  process: number;
  pid: number;
  device: Device;
  layer: string;
}

export interface Book extends BookKey {
  isMain: boolean;
  allocations: number;
  live: number;
  peak: number;
  /** The level at `peakTime`. It is under `peak` if that fell among dropped events. */
  keptPeak: number;
  peakTime: number;
  capacity: number | null;
}

/** With `folded`, it stands for that many sites of one library, and for its briefest blocks. */
export interface Site extends HasStack {
  book: number;
  library: Text;
  allocations: number;
  blocks: number;
  live: number;
  atPeak: number;
  /** Under --sample-stacks. The estimated sites stand for the blocks of the unsampled one. */
  estimated?: boolean;
  unsampled?: boolean;
  folded?: number;
  id?: string;
  line?: Text;
  segmentsOf?: string;
  unreachable?: number;
  verdict?: string;
  reason?: string | null;
  suppressed?: boolean;
  perStep?: number;
  perHour?: number;
  byTime?: boolean;
  history?: Changes;
}

export interface Finding {
  kind: string;
  text: string;
  advice: string | null;
  evidence: string[];
  suppressed: boolean;
  process: number;
  book: number;
  sites: number[];
}

export interface LevelData {
  scope: string;
  measure: string;
  process: number;
  book: number;
  library: Text;
  first: number;
  time: Changes;
  last: Changes;
  below: number[];
  above: number[];
}

/** A `life` of -1 never ended. */
interface Lifetimes {
  born: Changes;
  life: number[];
  site: number[];
}

export interface Segment {
  address: string;
  size: number;
  used: number;
  expandable: boolean;
  /** In threes: size; site, or -1 for a gap and -2 for a site left out; 1 if it awaits a stream. */
  extents: number[];
}

export type Pin = Record<"site" | "pinned" | "segments" | "blocks" | "bytes", number>;

export interface Layout extends Record<
  "reserved" | "free" | "largestGap" | "releasable",
  number | null
> {
  book: number;
  at: string;
  time: number;
  live: number;
  coversPool: boolean;
  knowsGaps: boolean;
  segmentCount: number;
  segments: Segment[];
  pins: Pin[];
}

export type ViewRow = Record<string, string | number | null>;
/** The --json of a view of `report`: its tables, and `notes`. Null if it was too large. */
export type View = Record<string, unknown> | null;

export interface RunData extends StackData {
  kind: "run";
  run: Run;
  processes: Process[];
  books: Book[];
  sites: Site[];
  findings: Finding[];
  gaps: { pid: number | null; from: number; to: number; what: string }[];
  ooms: (BookKey & { time: number; size: number | null })[];
  steps: { stride: number } & Record<"process" | "number" | "from" | "length", number[]>;
  marks: { leftOut: number } & Record<"kind" | "process" | "text" | "time", number[]>;
  /** Here and in `levelGrid`, no instants mean that every time was kept. See user/page/grid.h. */
  cohorts: Lifetimes & Record<"grid" | "blocks" | "bytes", number[]>;
  blocks: Lifetimes & { whole: boolean; id: Changes } & Record<
      "addressHigh" | "addressLow" | "size" | "tid" | "function" | "reachability",
      number[]
    >;
  levelGrid: number[];
  levels: LevelData[];
  layouts: Layout[];
  sources: { path: Text; text: string }[];
  sourcesLeftOut: number;
  views: Partial<Record<string, View>>;
}

export interface Side {
  live: number;
  atPeak: number;
}

export interface BookPair {
  rank: number | null;
  layer: string;
  device: string;
  base?: Side & { pid: number };
  new?: Side & { pid: number };
}

export interface SitePair extends HasStack {
  book: number;
  line: Text;
  base?: Side & { id: string; allocations: number };
  new?: Side & { id: string; allocations: number };
}

export interface LaunchPair {
  row: number;
  device: string;
  name: string | null;
  base?: number;
  new?: number;
}

export interface CompareData extends StackData {
  kind: "compare";
  base: { name: string; complete: boolean; sampled: boolean };
  new: { name: string; complete: boolean; sampled: boolean };
  gate?: string;
  gateWhy?: string;
  books: BookPair[];
  sites: SitePair[];
  siteCount: number;
  launches?: LaunchPair[];
  launchCount?: number;
  launchLayer?: string;
}
