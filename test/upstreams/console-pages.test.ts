import { afterAll, beforeAll, expect, it } from "vitest";
import { crawl, DESKTOP, faultsOf, launchChromium, PHONE, signIn } from "../support/browser.ts";
import { deploymentFolder, startDev } from "../support/cli.ts";
import { busyHousehold } from "../support/household.ts";

let browser, stack, dispose;

beforeAll(async () => {
  browser = await launchChromium();
  ({ stack, dispose } = await busyHousehold());
});

afterAll(() => Promise.all([browser.close(), dispose?.()]));

async function faultsInBothThemes(page) {
  await page
    .locator("details")
    .evaluateAll((all) => all.map((details) => details.toggleAttribute("open", true)));
  const faults = [];
  for (const colorScheme of ["light", "dark"]) {
    await page.emulateMedia({ colorScheme });
    faults.push(...(await faultsOf(page)).map((fault) => `${page.url()} (${colorScheme}) ${fault}`));
  }
  return faults;
}

it("the home page gathers what needs the owner from every section", async () => {
  const { page } = await signIn(browser, stack);

  expect(await page.locator(".request [data-state]").allTextContents()).toEqual([
    "Waiting for you",
    "Waiting for you",
    "Outcome unknown",
    "Waiting for you",
  ]);
  expect(await page.locator(".request .diff .good").last().textContent()).toContain("+The next service");
  expect(await page.locator("#attention .badge").allTextContents()).toEqual([
    "Draft",
    "Changed tool",
    "Transcript",
    "Monitor",
    "Active maintenance",
  ]);
  await page.context().close();
});

it.each([
  ["a phone", PHONE, "resume"],
  ["a desktop, while paused", DESKTOP, "pause"],
])("axe finds nothing on any page in either theme, on %s", async (_, options, stop) => {
  await stack.api.post(`/api/${stop}`);
  const { page, problems } = await signIn(browser, stack, options);
  const paths = [];

  for await (const { path, status } of crawl(page)) {
    paths.push(path);
    if (status !== 200) problems.push(`${path} answers ${status}`);
    if ((await page.locator("#pause, #resume").count()) !== 1) problems.push(`${path} lacks Pause`);
    problems.push(...(await faultsInBothThemes(page)));
  }
  await page.goto(`${stack.api.url}/no-such-page`);
  problems.push(...(await faultsInBothThemes(page)));
  await page.context().clearCookies();
  await page.reload();
  problems.push(...(await faultsInBothThemes(page)));
  await page.context().close();

  expect(problems).toEqual([]);
  const sections =
    "approvals history health drafts index tools transcripts monitors captures updates maintenance channels";
  expect(paths.map((path) => path.split("/")[1])).toEqual(expect.arrayContaining(sections.split(" ")));
});

it("a new deployment has nothing waiting, and its health page shows what is proven", async () => {
  const dev = await startDev(deploymentFolder());
  try {
    const { page, problems } = await signIn(browser, dev);
    await page.getByText("Nothing is waiting for you").waitFor();
    problems.push(...(await faultsInBothThemes(page)));

    await page.getByRole("link", { name: "Health" }).tap();
    const capability = page.locator("details", { hasText: "browser-approval" }).first();

    expect(await capability.textContent()).toContain("browser-approvalOnMaturityVerified");
    expect([...problems, ...(await faultsInBothThemes(page))]).toEqual([]);
    await page.context().close();
  } finally {
    await dev.stop();
  }
});
