import { state } from "./store";

const UNITS = ["KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
const grouping = new Intl.NumberFormat("en-US");

export const count = (value: number) => grouping.format(value);
export const plural = (value: number, noun: string, nouns = `${noun}s`) =>
  `${count(value)} ${value === 1 ? noun : nouns}`;

export function roundBytes(value: number): string {
  if (value < 1024) return `${value >= 1 ? Math.round(value) : Number(value.toPrecision(2))} B`;
  let scaled = value / 1024;
  let unit = 0;
  for (; scaled >= 1023.95; unit++) scaled /= 1024;
  return `${scaled.toFixed(1)} ${UNITS[unit]}`;
}

export const bytes = (value: number) => (state.exact ? `${count(value)} B` : roundBytes(value));
export const change = (value: number) =>
  (value > 0 ? "+" : value < 0 ? "−" : "") + bytes(Math.abs(value));
export const percent = (part: number, whole: number) =>
  `${(whole ? (100 * part) / whole : 0).toFixed(1)}%`;

/** Every digit, as --from and --to take it. */
export const seconds = (time: number) => (time / 1e9).toFixed(9).replace(/\.?0+$/, "");

/** With as many digits as tell apart times that are `resolution` apart. */
export function duration(time: number, resolution = Math.min(time / 100, 1e6)): string {
  const digits = (unit: number) =>
    Math.min(9, Math.max(0, Math.ceil(-Math.log10(Math.max(resolution, 1) / unit))));
  if (!time) return "0";
  if (time < 1e9 && resolution < 1e7) return `${(time / 1e6).toFixed(digits(1e6))} ms`;
  if (time < 600e9 || resolution < 1e9) return `${(time / 1e9).toFixed(digits(1e9))} s`;
  const whole = Math.round(time / 1e9);
  const pad = (part: number) => String(Math.floor(part)).padStart(2, "0");
  return `${Math.floor(whole / 3600)}:${pad((whole / 60) % 60)}:${pad(whole % 60)}`;
}

export function latency(time: number): string {
  if (time < 1e3) return `${time} ns`;
  const [unit, name] = time < 1e6 ? [1e3, "µs"] : time < 1e9 ? [1e6, "ms"] : [1e9, "s"];
  return `${(time / unit).toFixed(1)} ${name}`;
}

export const deviceName = (device: number | string | null) =>
  typeof device === "number" ? `npu${device}` : (device ?? "unknown device");
export const baseName = (path: string) => path.slice(path.lastIndexOf("/") + 1) || path;
export const words = (name: string) => name.replaceAll("_", " ");
