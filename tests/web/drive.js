// Drives a page in headless Chromium for tests/e2e/harness/browser.py. Each line of input is a
// command and its arguments as a JSON list, and each line of output is the answer.
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

const browser = await chromium.launch({ executablePath: process.argv[2] });
const page = await browser.newPage({ viewport: { width: 1366, height: 768 } });
const problems = [];

page.setDefaultTimeout(120_000);
page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
page.on("pageerror", (error) => problems.push(String(error.stack)));
page.on("dialog", (dialog) => (problems.push("a dialog opened"), dialog.dismiss()));
page.on("request", (request) => {
  if (!request.isNavigationRequest()) problems.push(`a request for ${request.url()}`);
});

/** The place on the first chart that is this share of the way across. */
async function onChart(share) {
  const plot = page.locator(".u-over").first();
  await plot.evaluate((element) => element.scrollIntoView({ block: "center" }));
  const box = await plot.boundingBox();
  return [box.x + share * box.width, box.y + box.height / 2];
}

const commands = {
  /** Gives the milliseconds from the start of loading until the charts had been painted. */
  async open(url) {
    await page.goto("about:blank");
    await page.goto(url);
    await page.waitForSelector("body[data-ready], body > .notice");
    return page.evaluate(
      () =>
        new Promise((done) =>
          requestAnimationFrame(() => setTimeout(() => done(performance.now()))),
        ),
    );
  },
  async drag(from, to) {
    await page.mouse.move(...(await onChart(from)));
    await page.mouse.down();
    await page.mouse.move(...(await onChart(to)), { steps: 3 });
    await page.mouse.up();
  },
  "click-chart": async (share) => page.mouse.click(...(await onChart(share))),
  "double-click-chart": async (share) => page.mouse.dblclick(...(await onChart(share))),
  "hover-chart": async (share) => page.mouse.move(...(await onChart(share))),
  click: (selector) => page.locator(selector).first().click(),
  "double-click": (selector) => page.locator(selector).first().dblclick(),
  hover: (selector) => page.locator(selector).first().hover(),
  fill: (selector, text) => page.locator(selector).fill(text),
  press: (key) => page.keyboard.press(key),

  evaluate: (expression) => page.evaluate(expression),
  texts: (selector) => page.locator(selector).allTextContents(),
  attributes: (selector, name) =>
    page.locator(selector).evaluateAll((all, key) => all.map((e) => e.getAttribute(key)), name),
  /** Every row's exact values, by the keys of the columns. */
  async table(name) {
    const more = page.locator(`.scroll:has(table[data-name=${name}]) + .bar button`);
    while (await more.count()) await more.dispatchEvent("click");
    return page
      .locator(`table[data-name=${name}] tbody tr`)
      .evaluateAll((rows) =>
        rows.map((row) =>
          Object.fromEntries(
            [...row.cells].map(({ dataset }) => [dataset.key, JSON.parse(dataset.value)]),
          ),
        ),
      );
  },
  screenshot: (path, fullPage) => page.screenshot({ path, fullPage }).then(() => null),
  leave: () => page.goto("about:blank").then(() => null),
  resize: (width, height) => page.setViewportSize({ width, height }),
  quit: () => browser.close(),
};

for await (const line of createInterface({ input: process.stdin })) {
  const [name, ...parameters] = JSON.parse(line);
  const result = await commands[name](...parameters).catch(
    (error) => void problems.push(String(error)),
  );
  console.log(JSON.stringify({ result: result ?? null, problems: problems.splice(0) }));
  if (name === "quit") process.exit();
}
await browser.close();
