// The page of one run.
import { listenToKeys } from "./charts/gestures";
import type { RunData } from "./data";
import { Model } from "./model/model";
import { apiPanel } from "./panels/api";
import { detailsPanel } from "./panels/details";
import { findings } from "./panels/findings";
import { flamePanel } from "./panels/flame";
import { header, notices } from "./panels/header";
import { hotspotsPanel } from "./panels/hotspots";
import { librariesPanel } from "./panels/libraries";
import { mapsPanel } from "./panels/maps";
import type { Panel } from "./panels/panel";
import { leaksPanel, persistentPanel } from "./panels/persistent";
import { rangesPanel } from "./panels/ranges";
import { ranksPanel } from "./panels/ranks";
import { segmentsPanel } from "./panels/segments";
import { sitesPanel } from "./panels/sites";
import { timelines } from "./panels/timelines";
import { toolbar } from "./panels/toolbar";
import { checkbox } from "./ui/controls";
import { h } from "./ui/dom";
import { correctWith } from "./ui/store";
import { tabs } from "./ui/tabs";

const PANELS: Panel[] = [
  sitesPanel,
  flamePanel,
  detailsPanel,
  librariesPanel,
  rangesPanel,
  persistentPanel,
  leaksPanel,
  segmentsPanel,
  ranksPanel,
  mapsPanel,
  apiPanel,
  hotspotsPanel,
];

export function runPage(data: RunData): HTMLElement {
  const model = new Model(data);
  const list = PANELS.filter((panel) => panel.hasData(model)).map(({ id, title, render }) => ({
    id,
    title,
    content: render(model),
  }));

  correctWith((wanted) => model.correct(wanted));
  listenToKeys(model);
  return h(
    "main",
    {},
    header(model),
    notices(model),
    findings(model),
    model.levels.length > 0 && toolbar(model),
    model.levels.length > 0 && timelines(model),
    list.length > 0 &&
      tabs(list, model.processes.size > 1 && checkbox("everyProcess", "Every process")),
  );
}
