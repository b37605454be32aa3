// Sums over the blocks of each site, for any range. They follow user/analysis/libraries.h.
import type { RunData } from "../data";
import type { Span } from "../ui/store";
import { countUpTo, endsOf, runningSums } from "./numbers";

/** Of the blocks that were allocated in a range. The persistent ones were not freed by its end. */
export type Tally = Record<"allocations" | "bytes" | "persistent" | "persistentBytes", number>;

export const emptyTally = (): Tally => ({
  allocations: 0,
  bytes: 0,
  persistent: 0,
  persistentBytes: 0,
});

export function addTally(sum: Tally, part: Tally) {
  for (const key of Object.keys(sum) as (keyof Tally)[]) sum[key] += part[key];
}

export class Cohorts {
  private readonly born: Float64Array;
  private readonly died: Float64Array;

  constructor(private readonly data: RunData["cohorts"]) {
    this.born = runningSums(data.born);
    this.died = endsOf(this.born, data.life);
  }

  /** By site. */
  tallies([from, to]: Span): Map<number, Tally> {
    const { site, blocks, bytes } = this.data;
    const tallies = new Map<number, Tally>();
    const end = countUpTo(this.born, to);
    for (let i = countUpTo(this.born, from - 1); i < end; i++) {
      let tally = tallies.get(site[i]);
      if (!tally) tallies.set(site[i], (tally = emptyTally()));
      tally.allocations += blocks[i];
      tally.bytes += bytes[i];
      if (this.died[i] <= to) continue;
      tally.persistent += blocks[i];
      tally.persistentBytes += bytes[i];
    }
    return tallies;
  }

  /** The live bytes of each group of sites at each of the sorted times. Group -1 is left out. */
  liveAt(times: number[], groupOfSite: number[], groups: number, onlyNeverFreed = false) {
    const { site, bytes } = this.data;
    const changes = Array.from({ length: groups }, () => new Float64Array(times.length + 1));
    for (let i = 0; i < site.length; i++) {
      const group = groupOfSite[site[i]];
      if (group < 0 || (onlyNeverFreed && this.died[i] < Infinity)) continue;
      changes[group][countUpTo(times, this.born[i] - 1)] += bytes[i];
      changes[group][countUpTo(times, this.died[i] - 1)] -= bytes[i];
    }
    return changes.map((each) => [...runningSums(each).subarray(0, times.length)]);
  }
}
