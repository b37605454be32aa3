// What was recorded, what was not seen, and what the page has summarised.
import type { Model } from "../model/model";
import { displayOptions } from "../ui/controls";
import { h } from "../ui/dom";
import { baseName, count, duration, plural } from "../ui/format";

export function header(model: Model): HTMLElement {
  const { run, processes } = model.data;
  const command = (processes.find((each) => each.id === model.process) ?? processes[0])?.command;
  const title = run.origin
    ? `Imported ${run.origin}`
    : (command ?? "Memory report").split(" ").map(baseName).join(" ");
  const facts = [
    run.hasTimes
      ? duration(run.to - run.from, Math.min((run.to - run.from) / 100, 1e9))
      : "no times",
    plural(run.events, "event"),
    plural(processes.length, "process", "processes"),
    run.steps ? `${plural(run.steps, "step")} (${run.stepSource})` : "no steps",
    run.hasTimes &&
      run.startedMs &&
      `${new Date(run.startedMs).toISOString().slice(0, 16).replace("T", " ")} UTC`,
  ];
  document.title = `${title} · msleaks-bpf`;
  return h(
    "header",
    {},
    h(
      "div",
      {},
      h("h1", { title: command ?? undefined }, h("span", {}, "msleaks-bpf"), title),
      h("p", { class: "note", title: run.host ?? undefined }, facts.filter(Boolean).join(" · ")),
    ),
    displayOptions(),
  );
}

function summarised({ data, grid }: Model): string[] {
  const folded = data.sites.reduce((sum, site) => sum + (site.folded ?? 0), 0);
  return [
    grid.length &&
      `Ranges, markers and the cursor snap to ${count(grid.length)} instants, between which ` +
        "every figure is exact. Lines keep every peak.",
    !data.blocks.whole &&
      `Only ${count(data.blocks.site.length)} blocks are listed one by one: the unreachable ` +
        "first, then those never freed, then the largest. Totals count them all.",
    folded && `${plural(folded, "smaller site is", "smaller sites are")} folded by library.`,
    data.sourcesLeftOut &&
      `${plural(data.sourcesLeftOut, "source file is", "source files are")} left out.`,
    data.steps.stride > 1 && `One step in ${count(data.steps.stride)} is drawn.`,
    data.marks.leftOut &&
      `The last ${plural(data.marks.leftOut, "mark is", "marks are")} left out.`,
  ].filter((line) => typeof line === "string");
}

function notice(id: string, title: string, lines: string[], isWarning = false) {
  return (
    lines.length > 0 &&
    h(
      "div",
      { id, class: isWarning ? "notice warning" : "notice" },
      h("b", {}, title),
      h("ul", {}, ...lines.map((line) => h("li", {}, line))),
    )
  );
}

export function notices(model: Model): HTMLElement {
  const { run, gaps } = model.data;
  const unseen = run.unseen.split("\n").filter((line) => line.startsWith(" "));
  const scope = [
    run.stepWarning,
    run.filtered && "This page has only what the filters of its export chose.",
    run.sampled &&
      "Stacks were sampled. The table of sites, and the flame graph at the peak and the end, are " +
        "estimates. Elsewhere a site or library has only the blocks whose stacks were taken.",
    !run.hasTimes &&
      "The file has no times, so the axis shows how far through its records a point is.",
  ].filter((line): line is string => Boolean(line));
  if (gaps.length) unseen.push("Gaps and losses are shaded yellow on the timelines.");
  return h(
    "div",
    {},
    notice(
      "unseen",
      run.complete ? "Not seen" : "Incomplete",
      unseen.map((line) => line.trim()),
      !run.complete,
    ),
    notice("scope", "Scope", scope),
    notice("summarised", "Summarised", summarised(model)),
  );
}
