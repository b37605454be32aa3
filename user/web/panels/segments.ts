// A pool's segments at an instant, with the blocks that keep it from giving them back.
import type { Layout, Pin, Segment } from "../data";
import type { Model } from "../model/model";
import { greatest } from "../model/numbers";
import { choice } from "../ui/controls";
import { bar, type Child, h, note } from "../ui/dom";
import { bytes, count, percent, roundBytes } from "../ui/format";
import { live, state, watch } from "../ui/store";
import { column, table } from "../ui/table";
import { swatch } from "./flame";
import { figures, withInspector } from "./inspector";
import type { Panel } from "./panel";

const SHOWN_SEGMENTS = 300;
const GAP = -1;

/** Of the chosen book, or else of the nearest pool. */
function layoutsOf(model: Model): Layout[] {
  const { layouts, books } = model.data;
  const { book } =
    layouts.find((each) => each.book === model.bookIndex) ??
    layouts.find((each) => books[each.book].process === model.process) ??
    layouts[0];
  return layouts.filter((each) => each.book === book);
}

function extentElements(model: Model, segment: Segment, pinning: Set<number>): HTMLElement[] {
  const elements: HTMLElement[] = [];
  const canBePinned = segment.expandable || segment.used <= segment.size / 2;
  for (let i = 0; i < segment.extents.length; i += 3) {
    const [size, site, awaits] = segment.extents.slice(i, i + 3);
    const pins = canBePinned && pinning.has(site);
    const holder =
      site < 0 ? (site === GAP ? "free" : "filtered out") : model.siteName(model.data.sites[site]);
    elements.push(
      h("i", {
        class: site === GAP ? "free" : awaits ? "awaiting" : pins ? "pin" : "used",
        style: `flex-grow: ${(1000 * size) / segment.size}`,
        title: `${bytes(size)}: ${holder}`,
        "data-site": site,
        onclick: site >= 0 && (() => model.pickSite(site)),
      }),
    );
  }
  if (elements.length) return elements;
  const part = (name: string, size: number) => h("i", { class: name, style: `flex-grow: ${size}` });
  return [part("used", segment.used), part("free", segment.size - segment.used)];
}

function segmentMap(model: Model, layout: Layout): HTMLElement {
  const shown = [...layout.segments]
    .sort((a, b) => b.size - b.used - (a.size - a.used))
    .slice(0, SHOWN_SEGMENTS);
  const total = shown.reduce((sum, { size }) => sum + size, 0);
  const rowBytes = Math.max(greatest(shown.map(({ size }) => size)), total / 5);
  const pinning = new Set(layout.pins.map(({ site }) => site));
  const map = h(
    "div",
    { class: "segments" },
    ...shown.map((segment) =>
      h(
        "figure",
        { style: `width: calc(${(100 * segment.size) / rowBytes}% - 6px)` },
        h("div", {}, ...extentElements(model, segment, pinning)),
        h(
          "figcaption",
          { title: `${segment.address}, ${segment.expandable ? "expandable" : "fixed"}` },
          roundBytes(segment.size).replace(".0 ", " "),
          segment.size > rowBytes / 6 && ` · ${percent(segment.used, segment.size)} used`,
        ),
      ),
    ),
  );
  return watch(map, ["site"], () => {
    for (const extent of map.querySelectorAll("i"))
      extent.classList.toggle("picked", extent.dataset.site === String(state.site));
  });
}

function pinTable(model: Model, layout: Layout): Child[] {
  const rows = layout.pins.filter(({ site }) => site >= 0);
  if (!rows.length) return [];
  return [
    h("h3", {}, "Sites whose blocks pin segments that are mostly free"),
    table<Pin>({
      name: "pins",
      rows,
      pageSize: 10,
      columns: [
        column("line", "Site", "code", (pin) => model.siteName(model.data.sites[pin.site])),
        column("pinned", "Pinned", "bytes"),
        column("segments", "Segments", "count"),
        column("blocks", "Blocks", "count"),
        column("bytes", "Own bytes", "bytes"),
      ],
      pick: (pin) => model.pickSite(pin.site),
      isPicked: (pin) => pin.site === state.site,
      pickKeys: ["site"],
    }),
  ];
}

function content(model: Model, layout: Layout): Child[] {
  const size = (value: number | null) => (value === null ? "unknown" : bytes(value));
  const drawn = Math.min(layout.segments.length, SHOWN_SEGMENTS);
  return [
    figures([
      ["Pool", model.bookName(model.data.books[layout.book])],
      ["At", model.timeName(layout.time)],
      ["Reserved", size(layout.reserved)],
      ["Allocated", size(layout.live)],
      ["Free", size(layout.free)],
      ["Largest gap", size(layout.largestGap)],
      ["Releasable", size(layout.releasable)],
    ]),
    !layout.coversPool &&
      note("Some segments were not traced, such as those from before the attach."),
    !layout.knowsGaps && note("Some blocks were not traced, so what looks free may be in use."),
    drawn < layout.segmentCount &&
      note(`${count(drawn)} of ${count(layout.segmentCount)} segments are drawn.`),
    h(
      "div",
      { class: "legend" },
      swatch("c1", "in use"),
      swatch("c0", "of a site that pins segments"),
      swatch("c3", "freed, awaiting a stream"),
      swatch("line", "free"),
    ),
    segmentMap(model, layout),
    ...pinTable(model, layout),
  ];
}

export const segmentsPanel: Panel = {
  id: "segments",
  title: "Segments",
  hasData: (model) => model.data.layouts.length > 0,
  render(model) {
    const current = () =>
      layoutsOf(model).find(({ at }) => at === state.layout) ?? layoutsOf(model)[0];
    const moments = () => layoutsOf(model).map(({ at }): [string, string] => [at, `At the ${at}`]);
    return withInspector(
      model,
      live(["book"], () => [bar(choice("layout", "Moment", moments(), () => current().at))]),
      live(["book", "layout", "exact"], () => content(model, current())),
    );
  },
};
