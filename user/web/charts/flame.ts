// A flame graph of sites, with the outermost frame at the top.
import flamegraph from "d3-flame-graph/src/flamegraph.js";
import { select } from "d3-selection";
import { isPython, type Place } from "../model/stacks";
import { choice } from "../ui/controls";
import { h } from "../ui/dom";
import { percent, plural } from "../ui/format";
import { state, watch } from "../ui/store";

export interface Weight {
  site: number;
  /** Innermost first. Without any, the site stands under its `name`. */
  places: Place[];
  name: string;
  value: number;
  change?: number;
}

export interface FlameNode {
  name: string;
  role: string;
  value: number;
  change: number;
  heaviest?: Weight;
  children: FlameNode[];
  byName: Map<string, FlameNode>;
}

export interface FlameOptions {
  title: string;
  weights: Weight[];
  frames: string;
  describe: (node: FlameNode) => string;
  fill: (node: FlameNode) => string;
  pick: (site: number) => void;
}

const FRAMES: Record<string, (place: Place) => boolean> = {
  python: isPython,
  native: (place) => !isPython(place),
  merged: (place) => place.role !== "plumbing",
};

export function chosenFrames(hasPython: boolean): string {
  if (!hasPython) return "native";
  return Object.keys(FRAMES).includes(state.frames) ? state.frames : "python";
}

export function framesChoice(hasPython: boolean) {
  const options: [string, string][] = [
    ["python", "Python"],
    ["native", "Native"],
    ["merged", "Merged"],
  ];
  return hasPython && choice("frames", "Frames", options, () => chosenFrames(true));
}

function newNode(name: string, role: string): FlameNode {
  return { name, role, value: 0, change: 0, children: [], byName: new Map() };
}

function treeOf({ title, weights, frames }: FlameOptions): FlameNode {
  const root = newNode(title, "plumbing");
  const add = (node: FlameNode, weight: Weight) => {
    node.value += weight.value;
    node.change += weight.change ?? 0;
    if (weight.value > (node.heaviest?.value ?? 0)) node.heaviest = weight;
  };
  for (const weight of weights) {
    const places = weight.places.filter(FRAMES[frames]).reverse();
    let node = root;
    add(root, weight);
    for (const { label, role } of places.length
      ? places
      : [{ label: weight.name, role: "native" }]) {
      let child = node.byName.get(label);
      if (!child) {
        node.byName.set(label, (child = newNode(label, role)));
        node.children.push(child);
      }
      add((node = child), weight);
    }
  }
  return root;
}

const matches = (node: FlameNode, term: string) =>
  Boolean(term) && node.name.toLowerCase().includes(term.toLowerCase());

function matchingValue(node: FlameNode, term: string): number {
  if (matches(node, term)) return node.value;
  return node.children.reduce((sum, child) => sum + matchingValue(child, term), 0);
}

export function flameGraph(options: FlameOptions): HTMLElement {
  const root = treeOf(options);
  const graph = h("div", { class: "flame", "data-value": root.value, "data-change": root.change });
  const status = h("p", { class: "note status" });
  let resting = "";

  const element = h("div", {}, status, graph);
  return watch(element, ["look", "exact"], () => {
    // The library sets every label, and the browser's own tooltip, as text.
    const chart = flamegraph<FlameNode>()
      .width(graph.clientWidth)
      .cellHeight(20)
      .minFrameSize(1)
      .transitionDuration(0)
      .inverted(true)
      .resetHeightOnZoom(true)
      .sort((a, b) => b.data.value - a.data.value)
      .setColorMapper(({ data, highlight }) => (highlight ? "var(--found)" : options.fill(data)))
      .setLabelHandler(({ data }) => `${data.name}: ${options.describe(data)}`)
      .setDetailsHandler((label) => (status.textContent = label ?? resting))
      .setSearchMatch(({ data }, term) => matches(data, term))
      .setSearchHandler((found) => {
        const share = percent(matchingValue(root, state.search), root.value);
        status.textContent = resting = state.search
          ? `${plural(found.length, "frame matches", "frames match")}, with ${share} of the width.`
          : `${options.describe(root)}. Click a frame to zoom in and see its largest site.`;
      })
      .onClick(({ data }) => data.heaviest && options.pick(data.heaviest.site));
    graph.replaceChildren();
    select(graph).datum(root).call(chart);
    watch(graph, ["search"], () => chart.search(state.search));
  });
}
