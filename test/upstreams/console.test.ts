import { afterAll, afterEach, beforeAll, describe, expect, it } from "vitest";
import { DESKTOP, faultsOf, launchChromium, PHONE, signIn } from "../support/browser.ts";
import { clearQueue, mailDeployment } from "../support/console.ts";

let browser, stack, mail, dispose, ody;
const visits = [];

beforeAll(async () => {
  browser = await launchChromium();
  ({ stack, mail, dispose } = await mailDeployment());
  ody = stack.agent("ody");
});

afterEach(async () => {
  const ended = visits.splice(0);
  for (const { page } of ended) await page.context().close();
  await stack.api.post("/api/resume");
  await clearQueue(stack);
  expect(ended.flatMap(({ problems }) => problems)).toEqual([]);
});

afterAll(() => Promise.all([browser.close(), dispose()]));

async function open(options = PHONE) {
  visits.push(await signIn(browser, stack, options));
  return visits.at(-1).page;
}

const ask = (text) => ody.call("mail.send", { text });
const cardOf = (page, text) => page.locator(".request", { has: page.getByText(text, { exact: true }) });
const button = (within, name) => within.getByRole("button", { name, exact: true });
const isFocused = (locator) => locator.evaluate((element) => element === document.activeElement);

async function centreOf(locator) {
  const { x, y, width, height } = await locator.boundingBox();
  return [x + width / 2, y + height / 2];
}

describe("on a phone", () => {
  it("a tap on Approve sends one mail, and the page shows the outcome", async () => {
    const [asked] = [await ask("to the dentist"), await ask("not this one")];
    const page = await open();

    await button(cardOf(page, "to the dentist"), "Approve").tap();
    await page.getByText("It ran once.").waitFor();

    expect((await ody.outcome(asked)).state).toBe("succeeded");
    expect([mail.callsWith("to the dentist").length, mail.callsWith("not this one").length]).toEqual([1, 0]);
  });

  it("a page on another port of this host cannot approve with the cookie that it is sent", async () => {
    const asked = await ask("with a stolen cookie");
    const page = await open();
    await page.waitForResponse((response) => response.request().resourceType() === "fetch");
    const [{ name, value }] = await page.context().cookies();

    const stolen = await fetch(`${stack.api.url}/approvals/${asked.approval.approval_id}/decision`, {
      method: "POST",
      headers: { cookie: `${name}=${value}`, origin: stack.api.url, "pantheon-browser": "a key of its own" },
      body: new URLSearchParams({ decision: "approve_once" }),
    });

    expect(stolen.status).toBe(401);
    await button(page, "Deny").tap();
    await page.getByText("You denied it.").waitFor();
    expect(mail.callsWith("with a stolen cookie")).toEqual([]);
  });

  it("everything works without JavaScript", async () => {
    await ask("no script");
    const page = await open({ ...PHONE, javaScriptEnabled: false });

    await button(page, "Approve").tap();
    await page.getByText("It ran once.").waitFor();
    await button(page, "More").tap();
    expect(await page.locator("#more a").first().isVisible()).toBe(true);
    await page.getByRole("link", { name: "History" }).tap();
    await page.getByRole("searchbox").fill("mail.send");
    await button(page, "Search").tap();
    await page.waitForURL(/text=mail.send/);
    await button(page, "Pause").tap();
    await button(page, "Resume").waitFor();

    expect(page.url()).toContain("/history?text=mail.send");
    expect(mail.callsWith("no script")).toHaveLength(1);
    expect((await ody.call("mail.read", { text: "no script" })).status).toBe(403);
  });

  it.each([
    ["lines", "Some words and more.\n".repeat(340_000)],
    ["one word", "x".repeat(7_500_000)],
  ])("a request of 7 MB in %s does not freeze the browser", async (text, body) => {
    const asked = await ody.call("mail.send", { text, body });
    const page = await open();

    await page.getByRole("link", { name: "Read in full" }).tap();
    await button(page, "Approve").waitFor();
    expect(await page.locator(".boxed").evaluate((box) => box.textContent.length)).toBe(body.length);
    await button(page, "Deny").tap();
    await page.locator("#outcome").waitFor();

    expect((await ody.outcome(asked, 0)).state).toBe("denied");
  });

  it("a hostile request runs no script and stays inside the screen", async () => {
    const text = `<img src=x onerror="document.title='taken'">${"W".repeat(500)}`;
    const page = await open();

    await ody.call("mail.send", { text, ["k".repeat(150)]: 1 });
    await cardOf(page, text).waitFor();

    expect(await page.locator("img").count()).toBe(0);
    expect(await faultsOf(page)).toEqual([]);
    // The same look does find a fault that is planted.
    await page.evaluate(() => document.querySelector("h1").after(document.createElement("button")));
    expect(await faultsOf(page)).toContainEqual(expect.stringContaining("button-name"));
  });
});

describe("a live update", () => {
  it("never puts another request's Approve under the thumb", async () => {
    const first = await ask("meant");
    await ask("second");
    const page = await open({ ...PHONE, viewport: { width: 390, height: 1200 } });
    const places = () =>
      Promise.all(["meant", "second"].map((text) => centreOf(button(cardOf(page, text), "Approve"))));
    const before = await places();

    await stack.decide(first, "deny");
    const third = await ask("third");
    await cardOf(page, "third").waitFor();
    await cardOf(page, "meant").getByText("No longer listed").waitFor();

    expect(await places()).toEqual(before);
    await page.touchscreen.tap(...before[0]);
    await button(cardOf(page, "third"), "Approve").tap();
    await page.waitForURL(`**/${third.approval.approval_id}`);
    await page.getByText("It ran once.").waitFor();
    expect(["meant", "second", "third"].map((text) => mail.callsWith(text).length)).toEqual([0, 0, 1]);
  });

  it("turns away a press on a button that has only just appeared", async () => {
    const page = await open();
    // It presses in the very instant that the button appears, which no timing outside the page could.
    await page.evaluate(() => {
      const observer = new MutationObserver(() => {
        const approve = document.querySelector("[value=approve_once]");
        if (!approve) return;
        observer.disconnect();
        approve.click();
      });
      observer.observe(document.body, { childList: true, subtree: true });
    });

    const asked = await ask("sudden");
    await button(page, "Approve").tap({ trial: true });

    expect((await ody.outcome(asked, 0)).state).toBe("pending");
    expect(await page.title()).toBe("(1) Now · Pantheon");
  });

  it("keeps typed text, the caret and open details", async () => {
    await ody.call("mail.read", { text: "before" });
    const page = await open(DESKTOP);
    await page.goto(`${stack.api.url}/history`);
    await page.getByText("As a table").click();
    await page.getByLabel("Workload", { exact: true }).selectOption("muninn");
    await page.getByRole("searchbox").pressSequentially("half a wod");
    await page.keyboard.press("ArrowLeft");

    await stack.agent("muninn").call("mail.signal", { text: "meanwhile" });
    await page.locator("#results").getByText("mail.signal").waitFor();
    await page.keyboard.type("r");

    expect(await page.getByRole("searchbox").inputValue()).toBe("half a word");
    expect(await page.getByLabel("Workload", { exact: true }).inputValue()).toBe("muninn");
    expect(await page.getByRole("table").isVisible()).toBe(true);
  });

  it("shows a decision made elsewhere, and keeps the arguments", async () => {
    const asked = await ask("elsewhere");
    const page = await open();
    await page.goto(`${stack.api.url}/approvals/${asked.approval.approval_id}`);

    await stack.decide(asked, "approve_once");
    await page.getByText("It ran once.").waitFor();

    expect(await page.locator(".arguments dd").allTextContents()).toEqual(["elsewhere"]);
    expect(await button(page, "Approve").count()).toBe(0);
  });

  it("shows a pause on any page, and says when the page has stopped updating", async () => {
    const page = await open();
    await page.goto(`${stack.api.url}/health`);

    await stack.api.post("/api/pause");
    await button(page, "Resume").waitFor();
    await page.context().setOffline(true);
    await page.getByText("No connection").waitFor();
    await page.context().clearCookies();
    await page.context().setOffline(false);
    await page.getByText("You are signed out").waitFor();

    expect(await page.locator("h1").textContent()).toBe("Health");
  });
});

describe("by keyboard", () => {
  it("the owner skips to a request and approves it, through an update", async () => {
    const asked = await ask("by keyboard");
    const page = await open(DESKTOP);
    const approve = button(cardOf(page, "by keyboard"), "Approve");

    for (const key of ["Tab", "Enter", "Tab", "Tab", "Tab"]) await page.keyboard.press(key);
    expect(await isFocused(approve)).toBe(true);
    expect(await approve.evaluate((element) => getComputedStyle(element).outlineStyle)).toBe("solid");
    await ask("arrives meanwhile");
    await cardOf(page, "arrives meanwhile").waitFor();
    await page.keyboard.press("Enter");
    await page.getByText("It ran once.").waitFor();

    expect((await ody.outcome(asked)).state).toBe("succeeded");
    expect(mail.callsWith("arrives meanwhile")).toEqual([]);
  });

  it("Pause is the third stop, and a press that comes as Resume replaces it is turned away", async () => {
    const page = await open(DESKTOP);
    await page.addInitScript(() => {
      document.addEventListener("DOMContentLoaded", () => document.getElementById("resume")?.click());
    });

    for (const key of ["Tab", "Tab", "Tab", "Enter"]) await page.keyboard.press(key);
    await button(page, "Resume").click({ trial: true });

    expect((await stack.api.health()).ledgers.map(({ paused }) => paused)).toEqual([true, true]);
  });
});
