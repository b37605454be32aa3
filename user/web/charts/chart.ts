// A chart of bytes over time. All of them share the cursor, the zoom and the selection.
import uPlot from "uplot";
import type { Level } from "../model/level";
import type { Model } from "../model/model";
import { countUpTo, greatest } from "../model/numbers";
import { type Child, h } from "../ui/dom";
import { bytes, roundBytes } from "../ui/format";
import { onCleanup, watch } from "../ui/store";
import { listenToMouse } from "./gestures";
import { colour, drawOver, drawUnder, FONT, gapsOf, type Subject } from "./overlays";

type Values = (number | null)[];

export interface Line {
  label: string;
  colour: string;
  /** A `stacked` one lies on the stacked ones before it. */
  style: "line" | "dashed" | "area" | "stacked";
  values: Values;
  /** The least in each bucket, where `values` has the most. */
  low?: Values;
  pick?: () => void;
}

export interface ChartOptions extends Subject {
  title: Child;
  height: number;
  lines: (edges: number[]) => Line[];
  /** The least that the axis reaches, so that charts can be compared. */
  top?: number;
}

const AXIS_WIDTH = 62;
const BYTE_STEPS = Array.from({ length: 60 }, (_, power) => 2 ** power);
const TIME_STEPS = [
  ...Array.from({ length: 10 }, (_, power) => [1, 2, 5].map((n) => n * 10 ** power)).flat(),
  ...[10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 86400, 864000].map((s) => s * 1e9),
];

export function levelLine(
  level: Level | undefined,
  edges: number[],
  look: Pick<Line, "label" | "colour" | "style">,
): Line[] {
  if (!level) return [];
  const { high, low } = level.sample(edges);
  return [{ ...look, values: high, low }];
}

/** In the order of drawing: the top of a stack first, so that each layer covers the rest of it. */
function seriesOf(lines: Line[]): { series: uPlot.Series; values: Values; isLow?: boolean }[] {
  const base = { paths: uPlot.paths.stepped?.({ align: 1 }), points: { show: false } };
  let sums: Values = [];
  const stack = lines
    .filter(({ style }) => style === "stacked")
    .map((line) => ({
      series: { ...base, width: 0, fill: colour(line.colour) },
      values: (sums = line.values.map((value, i) =>
        value === null ? null : value + (sums[i] ?? 0),
      )),
    }));
  const others = lines
    .filter(({ style }) => style !== "stacked")
    .flatMap(({ style, values, low, ...line }) => {
      const stroke = colour(line.colour);
      const dash = style === "dashed" ? [5, 3].map((n) => n * devicePixelRatio) : [];
      const fill = style === "area" ? `${stroke}26` : undefined;
      const high = { series: { ...base, width: sums.length ? 1 : 1.5, stroke, dash }, values };
      return low
        ? [high, { series: { ...base, width: 0, fill }, values: low, isLow: true }]
        : [high];
    });
  return [...stack.reverse(), ...others];
}

function axes(model: Model): uPlot.Axis[] {
  const common = { stroke: colour("muted"), font: FONT, ticks: { show: false } };
  const { hasTimes } = model.data.run;
  const hundredths = [0.001, 0.01, 0.1, 1, 2, 5, 10, 25, 50].map((n) => (n * model.whole[1]) / 100);
  return [
    {
      ...common,
      size: 22,
      gap: 4,
      space: 90,
      grid: { show: false },
      incrs: hasTimes ? TIME_STEPS : hundredths,
      values: (_plot, ticks, _axis, _space, step) => ticks.map((t) => model.timeName(t, step)),
    },
    {
      ...common,
      size: AXIS_WIDTH,
      space: 24,
      incrs: BYTE_STEPS,
      grid: { stroke: colour("line"), width: 1 },
      values: (_plot, ticks) => ticks.map((tick) => roundBytes(tick).replace(".0 ", " ")),
    },
  ];
}

/** The time, and what the job was doing then. */
function describe(model: Model, process: number, time: number, resolution: number): string {
  const near = (from: number, to = from) =>
    time > from - 3 * resolution && time < to + 3 * resolution;
  const step = model.steps.get(process)?.find(({ from, to }) => time >= from && time < to);
  const mark = model.marks.find((m) => m.kind === "mark" && m.process === process && near(m.time));
  const gap = gapsOf(model, process).find(({ from, to }) => near(from, to));
  return [model.timeName(time, resolution), step && `step ${step.number}`, mark?.text, gap?.what]
    .filter(Boolean)
    .join(" · ");
}

function legendOf(lines: Line[]) {
  const figures = lines.map(() => h("b"));
  const items = lines.map((line, i) =>
    h(
      line.pick ? "button" : "span",
      { class: "key", title: line.label, onclick: line.pick },
      h("i", { class: line.style, style: `--key: var(--${line.colour})` }),
      h("span", {}, line.label),
      figures[i],
    ),
  );
  const show = (bucket: number | null) =>
    lines.forEach(({ values }, i) => {
      const value = bucket === null ? greatest(values) : values[bucket];
      figures[i].textContent = value === null ? "–" : bytes(value);
      figures[i].dataset.value = String(value);
    });
  return { element: h("div", { class: "legend" }, ...items), show };
}

function draw(element: HTMLElement, model: Model, options: ChartOptions): uPlot {
  const [from, to] = model.window;
  const width = Math.max(element.clientWidth, 200);
  const buckets = Math.min(width - AXIS_WIDTH, to - from);
  const edges = Array.from({ length: buckets + 1 }, (_, i) =>
    Math.round(from + ((to - from) * i) / buckets),
  );
  const exit = model.marks.find((mark) => mark.kind === "exit" && mark.process === options.process);
  const lines = options.lines(edges);
  // A process's memory goes with it, although the books keep what it never freed.
  if (exit)
    for (const { values, low } of lines)
      for (const each of [values, low]) each?.fill(null, countUpTo(edges, exit.time) + 1);

  const drawn = seriesOf(lines);
  const legend = legendOf(lines);
  const moment = h("span", { class: "moment" });
  const hover = ({ cursor: { idx, left = -1 } }: uPlot) => {
    const bucket = left < 0 ? null : (idx ?? null);
    legend.show(bucket);
    moment.textContent =
      bucket === null
        ? "highest"
        : describe(model, options.process, edges[bucket], (to - from) / buckets);
  };
  const head = h("div", { class: "chart-head" }, h("h3", {}, options.title), moment);
  const top = Math.max(options.top ?? 1, ...drawn.map(({ values }) => greatest(values)));
  element.replaceChildren(head, legend.element);
  return new uPlot(
    {
      width,
      height: options.height,
      padding: [options.labelled ? 20 : 8, 20, 0, 0],
      legend: { show: false },
      scales: {
        x: { time: false, range: [from, to] },
        y: { range: [0, top * (options.labelled ? 1.2 : 1.08)] },
      },
      axes: axes(model),
      series: [{}, ...drawn.map(({ series }) => series)],
      bands: drawn.flatMap(({ isLow }, i) =>
        isLow ? { series: [i, i + 1], fill: `${drawn[i - 1].series.stroke as string}70` } : [],
      ),
      cursor: {
        y: false,
        points: { show: false },
        sync: { key: "time" },
        bind: { mousedown: () => null, dblclick: () => null },
      },
      hooks: {
        drawClear: [(plot) => drawUnder(plot, model, options)],
        draw: [(plot) => drawOver(plot, model, options)],
        setCursor: [hover],
        ready: [hover],
      },
    },
    [edges, ...drawn.map(({ values }) => values)],
    element,
  );
}

export function chart(model: Model, options: ChartOptions): HTMLElement {
  const element = h("div", { class: "chart" });
  return watch(element, ["zoom", "look", "theme", "exact"], () => {
    const plot = draw(element, model, options);
    let isFresh = true;
    listenToMouse(plot, model);
    onCleanup(() => plot.destroy());
    watch(element, ["range", "markers", "cursor"], () => {
      if (!isFresh) plot.redraw(false);
      isFresh = false;
    });
  });
}
