// A stack as a table, innermost frame first.
import type { HasStack } from "../data";
import { isPython, type Place, type Stacks } from "../model/stacks";
import { type Child, h, note } from "../ui/dom";
import { baseName } from "../ui/format";

function frameRow(place: Place, extra?: (place: Place) => Child): HTMLElement {
  const unknown = (what: string) => (isPython(place) ? "" : what);
  const source = place.file && `${baseName(place.file)}${place.line ? `:${place.line}` : ""}`;
  const binary = place.binary ? baseName(place.binary) : unknown("<unknown library>");
  return h(
    "li",
    { class: place.role },
    h(
      "span",
      { class: "function", title: place.function ?? undefined },
      place.function ?? "<unknown>",
    ),
    h(
      "span",
      { class: "where" },
      source && h("span", { class: "source", title: place.file ?? undefined }, source),
      binary && h("span", { class: "binary", title: place.binary ?? undefined }, binary),
      place.address && h("span", { class: "address" }, place.address),
    ),
    extra?.(place),
  );
}

/** Long runs of an allocator's or a dispatcher's frames are folded. */
export function stackList(
  stacks: Stacks,
  site: HasStack,
  extra?: (place: Place) => Child,
): Child[] {
  const places = stacks.of(site);
  const hasPython = places.some(isPython);
  const isMinor = (place: Place) => place.role === "plumbing" || (hasPython && !isPython(place));
  const runs: Place[][] = [];
  places.forEach((place, i) => {
    if (!i || isMinor(place) !== isMinor(places[i - 1])) runs.push([]);
    runs[runs.length - 1].push(place);
  });
  const items = runs.flatMap((run) => {
    const rows = run.map((place) => frameRow(place, extra));
    if (!isMinor(run[0]) || run.length < 3 || runs.length === 1) return rows;
    const summary = h("summary", {}, `${run.length} ${hasPython ? "native" : "allocator"} frames`);
    return h("li", { class: "folded" }, h("details", {}, summary, h("ol", {}, ...rows)));
  });
  return [
    items.length > 0 &&
      h("ol", { class: "stack", tabindex: 0, "aria-label": "Call stack" }, ...items),
    site.stackNote && note(`${places.length ? "Cut" : "No stack"}: ${site.stackNote}.`),
  ];
}
