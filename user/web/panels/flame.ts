import { chosenFrames, flameGraph, framesChoice, type Weight } from "../charts/flame";
import type { Model } from "../model/model";
import { isPython } from "../model/stacks";
import { choice, searchBox } from "../ui/controls";
import { bar, h, note } from "../ui/dom";
import { bytes, percent } from "../ui/format";
import { live, state } from "../ui/store";
import { withInspector } from "./inspector";
import type { Panel } from "./panel";

const MOMENTS: [string, string][] = [
  ["peak", "At the peak"],
  ["end", "At the end"],
  ["cursor", "At the cursor"],
  ["range", "Kept by the range"],
];

/** Until one is chosen, it follows what the reader has selected. */
function moment(): string {
  if (MOMENTS.some(([name]) => name === state.flame)) return state.flame;
  return state.range ? "range" : state.cursor === null ? "peak" : "cursor";
}

function weightsOf(model: Model): Weight[] {
  const span = moment() === "range" ? model.span : moment() === "cursor" && [0, state.cursor ?? 0];
  const tallies = span && model.cohorts.tallies([span[0], span[1]]);
  return model.data.sites.flatMap((site, index) => {
    const whole = site.unsampled ? 0 : moment() === "peak" ? site.atPeak : site.live;
    const value = tallies ? tallies.get(index)?.persistentBytes : whole;
    if (site.book !== model.bookIndex || !value) return [];
    return { site: index, places: model.stacks.of(site), name: model.siteName(site), value };
  });
}

function graph(model: Model, hasPython: boolean) {
  if (moment() === "cursor" && state.cursor === null)
    return note("Click a timeline to place the cursor.");
  const weights = weightsOf(model);
  const total = weights.reduce((sum, { value }) => sum + value, 0);
  if (!total || !model.book) return note("This layer has no live bytes there.");
  return flameGraph({
    title: model.bookName(model.book),
    weights,
    frames: chosenFrames(hasPython),
    describe: ({ value }) =>
      value < total ? `${bytes(value)}, ${percent(value, total)}` : bytes(value),
    fill: ({ role }) => `var(--flame-${role})`,
    pick: (site) => model.pickSite(site),
  });
}

export const swatch = (fill: string, label: string) =>
  h("span", { class: "key" }, h("i", { class: "stacked", style: `--key: var(--${fill})` }), label);

export const flamePanel: Panel = {
  id: "flame",
  title: "Flame graph",
  hasData: (model) => model.data.sites.some((site) => site.stack?.length),
  render(model) {
    const hasPython = model.data.sites.some((site) => model.stacks.of(site).some(isPython));
    return withInspector(
      model,
      bar(
        choice("flame", "Moment", MOMENTS, moment, ["range", "cursor"]),
        framesChoice(hasPython),
        searchBox("search", "Search frames"),
      ),
      live(["book", "flame", "frames", "range", "cursor"], () => [graph(model, hasPython)]),
      h(
        "div",
        { class: "legend" },
        hasPython && swatch("flame-user", "your Python"),
        hasPython && swatch("flame-library", "Python libraries"),
        swatch("flame-native", "native code"),
        swatch("flame-plumbing", "allocators and dispatch"),
      ),
    );
  },
};
