// Usage: node speedscope.js CHROMIUM FILE...
// Opens each file in speedscope, and prints a line with the profile that speedscope then exports.
import { readFileSync } from "node:fs";
import { chromium } from "playwright-core";

const viewer = new URL("node_modules/speedscope/dist/release/index.html", import.meta.url);
const browser = await chromium.launch({ executablePath: process.argv[2] });

for (const path of process.argv.slice(3)) {
  const page = await browser.newPage();
  page.setDefaultTimeout(120_000);
  // It refuses a file with an alert.
  page.on("dialog", (dialog) => (console.error(path, dialog.message()), process.exit(1)));
  await page.goto(viewer.href);
  await page.locator("input[type=file]").first().setInputFiles(path);
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByText("Export").click(),
  ]);
  console.log(JSON.stringify(JSON.parse(readFileSync(await download.path(), "utf8"))));
  await page.close();
}
await browser.close();
