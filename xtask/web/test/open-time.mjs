// For the benchmark: prints the seconds from navigation to the first paint of a page, and the bytes that it loaded.
// Usage: node open-time.mjs REPORTS ROUTE
import { statSync } from "node:fs";
import { addressOf, launch } from "./browser.mjs";

const [reports = "", route = ""] = process.argv.slice(2);
const browser = await launch();
const times = [];
let bytes = 0;
for (let round = 0; round < 4; round++) {
  const page = await browser.newPage();
  bytes = 0;
  page.on("request", (request) => (bytes += statSync(new URL(request.url())).size));
  await page.addInitScript(() => {
    const painted = new Promise((resolve) => {
      const check = () =>
        document.querySelector("main[aria-busy=false] h1")
          ? setTimeout(() => resolve(performance.now()))
          : requestAnimationFrame(check);
      requestAnimationFrame(check);
    });
    Object.assign(window, { painted });
  });
  await page.goto(`${addressOf(reports)}#/${route}`);
  times.push(Number(await page.evaluate("painted")));
  await page.close();
}
await browser.close();
// The first round also pays for the browser's start.
console.log((times.slice(1).sort((a, b) => a - b)[1] ?? NaN) / 1000, bytes);
