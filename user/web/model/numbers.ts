/** How many of the sorted numbers are at most `limit`. */
export function countUpTo(sorted: ArrayLike<number>, limit: number): number {
  let low = 0;
  for (let high = sorted.length; low < high;) {
    const middle = (low + high) >>> 1;
    if (sorted[middle] <= limit) low = middle + 1;
    else high = middle;
  }
  return low;
}

export function runningSums(changes: ArrayLike<number>): Float64Array {
  const sums = Float64Array.from(changes);
  for (let i = 1; i < sums.length; i++) sums[i] += sums[i - 1];
  return sums;
}

export function endsOf(born: Float64Array, life: number[]): Float64Array {
  return born.map((time, i) => (life[i] < 0 ? Infinity : time + life[i]));
}

export const clamp = (value: number, low: number, high: number) =>
  Math.min(Math.max(value, low), high);

export function greatest(values: Iterable<number | null>): number {
  let most = 0;
  for (const value of values) most = Math.max(most, value ?? 0);
  return most;
}

export function groupBy<T, K>(items: Iterable<T>, keyOf: (item: T) => K): Map<K, T[]> {
  const groups = new Map<K, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}
