// The parts of the d3 libraries that the page uses. d3-flame-graph's own types lack most of them.
declare module "d3-selection" {
  interface Selection {
    datum(value: unknown): Selection;
    call(chart: unknown): Selection;
  }
  export function select(element: Element): Selection;
}

declare module "d3-flame-graph/src/flamegraph.js" {
  export interface Frame<T> {
    data: T;
    highlight?: boolean;
  }
  export interface Flamegraph<T> {
    width(pixels: number): this;
    cellHeight(pixels: number): this;
    minFrameSize(pixels: number): this;
    transitionDuration(milliseconds: number): this;
    inverted(on: boolean): this;
    resetHeightOnZoom(on: boolean): this;
    sort(compare: (a: Frame<T>, b: Frame<T>) => number): this;
    setColorMapper(colour: (frame: Frame<T>) => string): this;
    setLabelHandler(label: (frame: Frame<T>) => string): this;
    setSearchMatch(matches: (frame: Frame<T>, term: string) => boolean): this;
    setSearchHandler(found: (frames: Frame<T>[]) => void): this;
    setDetailsHandler(show: (label: string | null) => void): this;
    onClick(clicked: (frame: Frame<T>) => void): this;
    search(term: string): void;
  }
  export default function flamegraph<T>(): Flamegraph<T>;
}
