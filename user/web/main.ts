import { comparePage } from "./compare";
import type { CompareData, RunData } from "./data";
import { runPage } from "./run";
import { h } from "./ui/dom";
import { startStore } from "./ui/store";

async function readData(): Promise<RunData | CompareData> {
  const text = atob(document.getElementById("data")?.textContent ?? "");
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return (await new Response(stream).json()) as RunData | CompareData;
}

function explain(error: unknown) {
  const advice =
    "This report could not be read. The file may be cut short, or the browser older than " +
    "Chrome 103, Firefox 113 or Safari 16.4.";
  document.body.append(h("p", { class: "notice warning" }, `${advice} (${String(error)})`));
}

await readData().then((data) => {
  document.body.append(data.kind === "run" ? runPage(data) : comparePage(data));
  startStore();
  document.body.dataset.ready = "true";
}, explain);
