// What the mouse does on any chart, and what the keyboard does to them all.
import type uPlot from "uplot";
import type { Model } from "../model/model";
import { clamp, countUpTo } from "../model/numbers";
import { isTyping } from "../ui/dom";
import { state, update } from "../ui/store";

const REACH = 5; // pixels

export function zoomBy(model: Model, factor: number, around?: number) {
  const [from, to] = model.window;
  const centre = around ?? state.cursor ?? (from + to) / 2;
  const length = Math.max((to - from) * factor, 10);
  const start = centre - ((centre - from) / (to - from)) * length;
  const inside = Math.max(Math.min(start, model.whole[1] - length), model.whole[0]);
  update({ zoom: [inside, inside + length] });
}

function pan(model: Model, distance: number) {
  const [from, to] = model.window;
  const moved = clamp(distance, model.whole[0] - from, model.whole[1] - to);
  update({ zoom: [from + moved, to + moved] });
}

export function listenToMouse(plot: uPlot, model: Model) {
  const { over } = plot;
  const perPixel = () => (model.window[1] - model.window[0]) / over.clientWidth;
  const timeOf = (event: MouseEvent) => {
    const unit = 10 ** Math.max(0, Math.floor(Math.log10(perPixel())));
    const time = plot.posToVal(event.clientX - over.getBoundingClientRect().left, "x");
    return clamp(Math.round(time / unit) * unit, ...model.window);
  };

  over.onpointerdown = (down) => {
    if (down.button) return;
    const isDrag = (event: MouseEvent) => Math.abs(event.clientX - down.clientX) > REACH;
    const band = over.appendChild(document.createElement("div"));
    const end = () => {
      band.remove();
      over.onpointermove = over.onpointerup = over.onpointercancel = null;
    };
    band.className = "dragged";
    over.setPointerCapture(down.pointerId);
    over.onpointermove = (move) => {
      const [a, b] = [down, move].map((event) => plot.valToPos(model.snap(timeOf(event)), "x"));
      band.style.left = `${Math.min(a, b)}px`;
      band.style.width = `${Math.abs(a - b)}px`;
    };
    over.onpointercancel = end;
    over.onpointerup = (up) => {
      end();
      update(isDrag(up) ? { range: [timeOf(down), timeOf(up)] } : { cursor: timeOf(up) });
    };
  };
  over.ondblclick = (event) => {
    update({ cursor: null });
    model.toggleMarker(timeOf(event), REACH * perPixel());
  };
  over.onwheel = (event) => {
    if (event.ctrlKey || event.metaKey) zoomBy(model, event.deltaY > 0 ? 1.25 : 0.8, timeOf(event));
    else if (model.isZoomed && Math.abs(event.deltaX) > Math.abs(event.deltaY))
      pan(model, event.deltaX * perPixel());
    else return;
    event.preventDefault();
  };
}

function moveCursor(model: Model, direction: number, extendsRange: boolean) {
  const [from, to] = model.window;
  const before = state.cursor ?? model.snap(from);
  let cursor = model.snap(before + direction * Math.max((to - from) / 100, 1));
  if (cursor === before)
    cursor = model.grid[countUpTo(model.grid, before) - 1 + direction] ?? before;
  const anchor = state.range?.includes(before) ? state.range[0] + state.range[1] - before : before;
  update(extendsRange ? { cursor, range: [anchor, cursor] } : { cursor });
  if (cursor < from || cursor > to) pan(model, cursor - (from + to) / 2);
}

function selectStep(model: Model, direction: number) {
  const steps = model.steps.get(model.process) ?? [];
  const now = state.range?.[0] ?? state.cursor ?? -direction * Infinity;
  const step = (direction > 0 ? steps : [...steps].reverse()).find(
    ({ from }) => direction * (model.snap(from) - now) > 0,
  );
  if (step) update({ range: [step.from, step.to] });
}

export const KEYS: [keys: string, action: string][] = [
  ["Drag, or Shift ← →", "select a range"],
  ["Click, or ← →", "place the cursor"],
  ["Double-click, or M", "add or remove a marker"],
  ["[ ]", "select the step before or after"],
  ["P", "put the cursor at the peak"],
  ["Z", "zoom to the range"],
  ["Ctrl-wheel, or + −", "zoom in or out"],
  ["0", "show the whole run"],
  ["Esc", "clear the range and cursor"],
  ["↑ ↓ in a table", "choose a row"],
  ["/", "search the open tab"],
];

export function listenToKeys(model: Model) {
  addEventListener("keydown", (event) => {
    const actions: Partial<Record<string, () => void>> = {
      ArrowLeft: () => moveCursor(model, -1, event.shiftKey),
      ArrowRight: () => moveCursor(model, 1, event.shiftKey),
      m: () => state.cursor !== null && model.toggleMarker(state.cursor),
      "[": () => selectStep(model, -1),
      "]": () => selectStep(model, 1),
      p: () => update({ cursor: model.book?.peakTime ?? null }),
      z: () => update({ zoom: state.range ?? state.zoom }),
      "+": () => zoomBy(model, 0.5),
      "=": () => zoomBy(model, 0.5),
      "-": () => zoomBy(model, 2),
      "0": () => update({ zoom: model.whole }),
      Escape: () => update({ range: null, cursor: null }),
      "/": () => document.querySelector<HTMLElement>("input[type=search]")?.focus(),
    };
    const action = actions[event.key];
    if (!action || isTyping(event)) return;
    event.preventDefault();
    action();
  });
}
