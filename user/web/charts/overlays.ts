// What is drawn under and over a chart's lines: steps, gaps, marks, the selection and markers.
import type uPlot from "uplot";
import type { Book, Device } from "../data";
import type { Model } from "../model/model";
import { roundBytes } from "../ui/format";
import { state } from "../ui/store";

export interface Subject {
  /** 0 for the whole system. */
  process: number;
  device?: Device;
  /** Its peak is pointed out. */
  book?: Book;
  /** Steps, marks and markers get their names. */
  labelled?: boolean;
}

export const FONT = "11px system-ui, sans-serif";

export const colour = (name: string) =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

/** Draws in CSS pixels, with the origin at the plot's top left. */
class Pen {
  readonly width: number;
  readonly height: number;
  readonly context: CanvasRenderingContext2D;
  /** The stretches that have a label, by row. */
  private readonly taken = new Map<number, [number, number][]>();

  constructor(readonly plot: uPlot) {
    const { left, top, width, height } = plot.bbox;
    this.width = width / devicePixelRatio;
    this.height = height / devicePixelRatio;
    this.context = plot.ctx;
    this.context.save();
    this.context.translate(left, top);
    this.context.scale(devicePixelRatio, devicePixelRatio);
    this.context.font = FONT;
    this.context.textAlign = "left";
    this.context.textBaseline = "middle";
  }

  x(time: number): number {
    return this.plot.valToPos(time, "x");
  }

  sees(time: number): boolean {
    return this.x(time) >= -0.5 && this.x(time) <= this.width + 0.5;
  }

  shade(from: number, to: number, fill: string, leastWidth = 0) {
    const left = Math.max(this.x(from), 0);
    const right = Math.min(this.x(to), this.width);
    this.context.fillStyle = fill;
    if (right >= left)
      this.context.fillRect(left, 0, Math.max(right - left, leastWidth), this.height);
  }

  rule(time: number, fill: string, width = 1, from = 0) {
    this.context.fillStyle = fill;
    if (this.sees(time))
      this.context.fillRect(Math.round(this.x(time) - width / 2), from, width, this.height - from);
  }

  /** Centred on the time, unless another label is there. */
  label(time: number, y: number, text: string, ink: string, paper?: string) {
    const width = this.context.measureText(text).width + 8;
    const left = Math.max(0, Math.min(this.x(time) - width / 2, this.width - width));
    const row = this.taken.get(y) ?? [];
    if (!this.sees(time) || row.some(([from, to]) => left < to && left + width > from)) return;
    this.taken.set(y, [...row, [left, left + width + 2]]);
    if (paper) {
      this.context.fillStyle = paper;
      this.context.fillRect(left, y - 8, width, 15);
    }
    this.context.fillStyle = ink;
    this.context.fillText(text, left + 4, y);
  }
}

const TOP_ROW = -9;

export function gapsOf(model: Model, process: number) {
  const pid = model.processes.get(process)?.pid;
  return model.data.gaps.filter((gap) => gap.pid === null || gap.pid === pid);
}

export function drawUnder(plot: uPlot, model: Model, subject: Subject) {
  const pen = new Pen(plot);
  const [stripe, muted, gap] = ["stripe", "muted", "gap"].map(colour);
  const steps = (model.steps.get(subject.process) ?? []).filter(
    ({ from, to }) => pen.x(to) >= 0 && pen.x(from) <= pen.width,
  );
  const stride = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000].find(
    (each) => steps.length / each <= pen.width / 50,
  );
  steps.forEach(({ from, to, number }, i) => {
    const ordinal = number / model.data.steps.stride;
    if (steps.length < pen.width / 3 && ordinal % 2) pen.shade(from, to, stripe);
    if (subject.labelled && (!i || ordinal % (stride ?? 10000) === 0))
      pen.label((from + to) / 2, TOP_ROW, i ? String(number) : `step ${number}`, muted);
  });
  for (const { from, to } of gapsOf(model, subject.process)) pen.shade(from, to, gap, 2);
  pen.context.restore();
}

function drawEvents(pen: Pen, model: Model, { process, device, book, labelled }: Subject) {
  const [text, muted, bad, card] = ["text", "muted", "bad", "card"].map(colour);
  const marks = model.marks.filter((mark) => mark.process === process);
  const isSparse = marks.filter(({ time }) => pen.sees(time)).length < 20;
  const alarm = (time: number, words: string) => {
    pen.rule(time, bad, 2);
    if (labelled) pen.label(time, pen.height - 12, words, card, bad);
  };
  for (const mark of marks.filter(({ kind }) => kind === "mark")) {
    pen.rule(mark.time, muted, 1, labelled && isSparse ? 0 : pen.height - 6);
    if (labelled) pen.label(mark.time, 9, mark.text.slice(0, 24), muted, card);
  }
  for (const oom of model.data.ooms)
    if (oom.process === process && oom.device === device)
      alarm(oom.time, oom.size ? `out of memory: ${roundBytes(oom.size)}` : "out of memory");
  for (const mark of marks)
    if (mark.kind === "kill") alarm(mark.time, "killed: host out of memory");
  if (book?.keptPeak && !model.data.run.filtered && pen.sees(book.peakTime)) {
    const y = pen.plot.valToPos(book.keptPeak, "y");
    pen.context.fillStyle = text;
    pen.context.beginPath();
    pen.context.arc(pen.x(book.peakTime), y, 3, 0, 2 * Math.PI);
    pen.context.fill();
    const earlier = book.peak > book.keptPeak ? `; ${roundBytes(book.peak)} earlier` : "";
    if (labelled)
      pen.label(book.peakTime, y - 12, `peak ${roundBytes(book.keptPeak)}${earlier}`, text);
  }
}

export function drawOver(plot: uPlot, model: Model, subject: Subject) {
  const pen = new Pen(plot);
  const [text, accent, card, veil] = ["text", "accent", "card", "veil"].map(colour);
  drawEvents(pen, model, subject);
  if (state.range) {
    pen.shade(model.whole[0], state.range[0], veil);
    pen.shade(state.range[1], model.whole[1], veil);
    for (const end of state.range) pen.rule(end, accent, 2);
  }
  model.markers.forEach((time, i) => {
    pen.rule(time, text);
    if (subject.labelled) pen.label(time, TOP_ROW, `M${i}`, card, text);
  });
  if (state.cursor !== null) {
    pen.rule(state.cursor, accent);
    if (subject.labelled) pen.label(state.cursor, TOP_ROW, "cursor", card, accent);
  }
  pen.context.restore();
}
