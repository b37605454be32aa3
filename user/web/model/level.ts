// One level of memory over time. Its figures follow user/analysis/gauge.h.
import type { LevelData } from "../data";
import type { Span } from "../ui/store";
import { countUpTo, runningSums } from "./numbers";

export type Gauge = Record<"start" | "end" | "min" | "max", number>;

export interface Samples {
  high: (number | null)[];
  low: (number | null)[];
  /** When each bucket was at its highest. */
  highTime: number[];
}

/** These count blocks, so they were 0 before their first point. The others were unknown. */
const COUNTED = ["live", "device", "heap"];

export class Level {
  readonly time: Float64Array;
  private readonly last: Float64Array;

  constructor(
    readonly about: LevelData,
    private readonly grid: number[],
  ) {
    this.time = runningSums(about.time);
    this.last = runningSums(about.last);
  }

  /** After every event up to and at that time. */
  at(time: number): number | null {
    const points = countUpTo(this.time, time);
    if (points) return this.last[points - 1];
    return COUNTED.includes(this.about.measure) ? 0 : null;
  }

  /** Null if nothing was known by the span's end. */
  gauge([from, to]: Span): Gauge | null {
    const end = countUpTo(this.time, to);
    if (!end) return null;
    const start = this.at(from - 1) ?? this.about.first;
    const gauge = { start, end: this.last[end - 1], min: start, max: start };
    for (let i = countUpTo(this.time, from - 1); i < end; i++) {
      gauge.min = Math.min(gauge.min, this.last[i] - this.about.below[i]);
      gauge.max = Math.max(gauge.max, this.last[i] + this.about.above[i]);
    }
    return gauge;
  }

  /** A point between two instants of the grid stands for all the time between them. */
  private lastsUntil(point: number): number {
    const next = countUpTo(this.grid, this.time[point]);
    const isBetween = next > 0 && next < this.grid.length && this.grid[next - 1] < this.time[point];
    return isBetween ? this.grid[next] - 1 : this.time[point];
  }

  /** The extremes from each edge to the next, so that no peak falls between two pixels. */
  sample(edges: number[]): Samples {
    const samples: Samples = { high: [], low: [], highTime: [] };
    edges.forEach((from, bucket) => {
      const end = countUpTo(this.time, Math.max(from, (edges[bucket + 1] ?? from) - 1));
      let first = countUpTo(this.time, from - 1);
      if (first && this.lastsUntil(first - 1) >= from) first--;
      let high = this.at(from);
      let low = high;
      let highTime = from;
      for (let i = first; i < end; i++) {
        const most = this.last[i] + this.about.above[i];
        if (most > (high ?? -1)) [high, highTime] = [most, Math.max(from, this.time[i])];
        low = Math.min(low ?? Infinity, this.last[i] - this.about.below[i]);
      }
      samples.high.push(high);
      samples.low.push(low);
      samples.highTime.push(highTime);
    });
    return samples;
  }
}
