import { sparkline } from "../charts/sparkline";
import type { Finding } from "../data";
import type { Model } from "../model/model";
import { button, h, note } from "../ui/dom";
import { plural, words } from "../ui/format";
import { type State, update } from "../ui/store";

const OPEN_FINDINGS = 3;
const LINKED_SITES = 3;

const TITLES: Partial<Record<string, string>> = { oom: "OOM", host_oom_kill: "killed" };

/** The tab with the evidence for each kind, where it is not the sites. */
const EVIDENCE: Partial<Record<string, [tab: string, label: string]>> = {
  oom: ["flame", "Who held the memory"],
  fragmentation: ["segments", "Segment map"],
  odd_rank: ["ranks", "Ranks"],
  unreachable: ["leaks", "Unreachable blocks"],
  host_growth: ["details", "Details"],
  host_oom_kill: ["details", "Details"],
};

function link(label: string, target: string, changes: Partial<State>, className = "link") {
  const follow = () => {
    update({ range: null, zoom: null, block: null, filter: "", verdict: "", ...changes });
    document.getElementById(target)?.scrollIntoView({ block: "start" });
  };
  return button(label, follow, { class: className });
}

function links(model: Model, finding: Finding): HTMLElement {
  const { sites, books, ooms } = model.data;
  const ofProcess = books.findIndex(({ process }) => process === finding.process);
  const book = finding.book >= 0 ? finding.book : ofProcess >= 0 ? ofProcess : model.bookIndex;
  const oom = ooms.filter(({ process }) => finding.kind === "oom" && process === finding.process);
  const place = { book, site: finding.sites[0] ?? null, cursor: oom.at(-1)?.time ?? null };
  const names = finding.sites.map((site) => model.siteName(sites[site]));
  const distinct = finding.sites.filter((_, i) => names.indexOf(names[i]) === i);
  const evidence = EVIDENCE[finding.kind];
  return h(
    "div",
    { class: "bar" },
    ...distinct
      .slice(0, LINKED_SITES)
      .map((site) =>
        link(
          model.siteName(sites[site]),
          "tables",
          { book: sites[site].book, site, tab: "sites" },
          "link code",
        ),
      ),
    link("Timeline", "timelines", place),
    evidence && link(evidence[1], "tables", { ...place, tab: evidence[0], flame: "" }),
  );
}

function card(model: Model, finding: Finding, index: number): HTMLElement {
  const title = TITLES[finding.kind] ?? words(finding.kind);
  const more = [
    ...finding.evidence.map((sentence) => h("li", {}, sentence)),
    finding.advice && h("li", {}, h("b", {}, "Try: "), finding.advice),
  ];
  return h(
    "article",
    { class: finding.suppressed ? "finding suppressed" : "finding", "data-kind": finding.kind },
    h("span", { class: "tag bad" }, finding.suppressed ? `${title}, suppressed` : title),
    h(
      "div",
      {},
      h("details", { open: !index }, h("summary", {}, finding.text), h("ul", {}, ...more)),
      links(model, finding),
    ),
    finding.kind !== "oom" && sparkline(model.data.sites[finding.sites[0]]?.history, 140, 44),
  );
}

export function findings(model: Model): HTMLElement {
  const { findings, run, books } = model.data;
  const cards = findings.map((finding, i) => card(model, finding, i));
  const rest = cards.slice(OPEN_FINDINGS);
  const noBlocks = `No allocation or free ${run.filtered ? "matches the filters" : "was recorded"}.`;
  const nothing = books.length ? "No findings." : noBlocks;
  return h(
    "section",
    { id: "findings", class: "card", "aria-label": "Findings" },
    !cards.length && h("h2", {}, nothing),
    ...cards.slice(0, OPEN_FINDINGS),
    rest.length > 0 &&
      h("details", {}, h("summary", {}, plural(rest.length, "more finding")), ...rest),
    run.scope && note(`${run.scope}.`),
  );
}
