import { greatest, runningSums } from "../model/numbers";
import { svg } from "../ui/dom";

/** Of a site's history. It starts from 0 bytes, so a flat line at the top means no change. */
export function sparkline(changes: number[] | undefined, width: number, height: number) {
  const values = [...runningSums(changes ?? [])];
  const top = greatest(values) || 1;
  if (values.length < 2) return null;
  const points = values
    .map((value, i) => [(width * i) / (values.length - 1), (height - 2) * (1 - value / top) + 1])
    .join(" ");
  return svg(
    "svg",
    { class: "sparkline", viewBox: `0 0 ${width} ${height}`, width, height, "aria-hidden": true },
    svg("polygon", { points: `0,${height} ${points} ${width},${height}` }),
    svg("polyline", { points }),
  );
}
