import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import axe from "axe-core";
import { chromium } from "playwright-core";

export const PHONE = { viewport: { width: 390, height: 844 }, isMobile: true, hasTouch: true };
export const DESKTOP = { viewport: { width: 1280, height: 800 } };

/** The Chromium on the PATH, kept off the network. */
export function launchChromium() {
  const executablePath = process.env.PATH.split(delimiter)
    .flatMap((folder) => ["chromium", "chromium-browser"].map((name) => join(folder, name)))
    .find(existsSync);
  if (!executablePath) throw new Error("These tests need chromium on the PATH.");
  return chromium.launch({
    executablePath,
    args: [
      "--disable-gpu",
      "--disable-quic",
      "--disable-background-networking",
      "--disable-component-update",
      "--disable-sync",
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ],
  });
}

/** A new browser profile that has followed a one-time link. `problems` gathers script errors and CSP reports. */
export async function signIn(browser, stack, options = PHONE) {
  const page = await browser.newPage(options);
  const problems = [];
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("console", (message) => {
    if (message.text().includes("Content Security Policy")) problems.push(message.text());
  });
  await page.goto((await stack.api.post("/api/login-link")).url);
  return { page, problems };
}

/** What axe finds, its best practices and WCAG 2.2 included, and whether the page is wider than the screen. */
export async function faultsOf(page) {
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() =>
    window.axe.run({
      preload: false,
      resultTypes: ["violations"],
      rules: { "target-size": { enabled: true } },
    }),
  );
  const faults = violations.flatMap(({ id, nodes }) =>
    nodes.map(({ html }) => `${id}: ${html.slice(0, 160)}`),
  );
  const width = await page.evaluate(() => document.documentElement.scrollWidth);
  return width > page.viewportSize().width ? [...faults, `${width} pixels wide`] : faults;
}

/** Ids are what varies between pages of one kind. Requests differ by their state, so each counts. */
function kindOf(path) {
  return path.startsWith("/approvals/") ? path : path.replace(/(?<=.\/)[^/]+|(?<==)[^&]*/g, "*");
}

/** Opens one page of each kind that links lead to from the present one. */
export async function* crawl(page) {
  const { origin, pathname } = new URL(page.url());
  const found = new Map([[pathname, pathname]]);
  for (const path of found.values()) {
    const response = await page.goto(origin + path);
    const links = await page
      .locator("a[href^='/']:not([href^='/api/'])")
      .evaluateAll((all) => all.map(({ pathname, search }) => pathname + search));
    for (const link of links) if (!found.has(kindOf(link))) found.set(kindOf(link), link);
    yield { path, status: response.status() };
  }
}
