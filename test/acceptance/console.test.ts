import { selectAll } from "css-select";
import { textContent } from "domutils";
import { parseDocument } from "htmlparser2";
import { afterAll, afterEach, beforeAll, describe, expect, it } from "vitest";
import { breakBindings, clearQueue, mailDeployment } from "../support/console.ts";
import { ownerCookie, until } from "../support/deployment.ts";

let stack, mail, dispose, ody, cookie;

beforeAll(async () => {
  ({ stack, mail, dispose } = await mailDeployment());
  ody = stack.agent("ody");
  cookie = await ownerCookie(stack);
});

afterEach(() => clearQueue(stack));
afterAll(() => dispose());

/** A page as the owner's browser gets it. */
async function visit(path, { headers, ...init } = {}) {
  const response = await fetch(stack.api.url + path, {
    redirect: "manual",
    headers: { cookie, ...headers },
    ...init,
  });
  const html = await response.text();
  const document = parseDocument(html);
  const all = (selector) => selectAll(selector, document);
  const texts = (selector) => all(selector).map(textContent);
  return { status: response.status, headers: response.headers, html, all, texts };
}

function submit(path, fields = {}, headers = { origin: stack.api.url }) {
  return visit(path, { method: "POST", body: new URLSearchParams(fields), headers });
}

const pathOf = (asked) => `/approvals/${asked.approval.approval_id}`;
const approve = (asked, headers?) =>
  submit(`${pathOf(asked)}/decision`, { decision: "approve_once" }, headers);
const stateOf = async (asked) => (await ody.outcome(asked, 0)).state;

describe("getting in", () => {
  it("takes a link once", async () => {
    const { url } = await stack.api.post("/api/login-link");

    const first = await fetch(url, { redirect: "manual" });
    const second = await fetch(url, { redirect: "manual" });

    expect([first.status, second.status]).toEqual([303, 401]);
    expect(first.headers.get("set-cookie")).toMatch(/HttpOnly; SameSite=Lax/);
    expect(second.headers.get("set-cookie")).toBeNull();
  });

  it("shows a stranger, and an agent, nothing but how to sign in", async () => {
    const asked = await ody.call("mail.send", { text: "private words" });

    for (const headers of [{ cookie: "" }, { cookie: "", authorization: `Bearer ${ody.credential.key}` }]) {
      for (const path of ["/", pathOf(asked), "/history", "/health", "/frame"]) {
        const { status, html, all } = await visit(path, { headers });
        expect([status, all("form, nav, script")]).toEqual([401, []]);
        expect(html).not.toContain("private words");
      }
      expect((await approve(asked, { ...headers, origin: stack.api.url })).status).toBe(401);
    }
    expect(await stateOf(asked)).toBe("pending");
  });

  it.each([
    ["another site", { origin: "https://example.net" }],
    ["another port of this host", { origin: "http://127.0.0.1:1" }],
    ["a sandboxed frame", { origin: "null" }],
    ["nowhere", {}],
  ])("refuses a change that comes from %s", async (place, headers) => {
    const asked = await ody.call("mail.send", { text: place });
    const body = JSON.stringify({ decision: "approve_once" });

    const answers = [
      await approve(asked, headers),
      await visit(`/api${pathOf(asked)}/decision`, { method: "POST", body, headers }),
      await submit("/pause", {}, headers),
      await submit("/lock", {}, headers),
    ];

    expect(answers.map(({ status }) => status)).toEqual([403, 403, 403, 403]);
    expect(await stateOf(asked)).toBe("pending");
  });
});

describe("every page", () => {
  it("has Pause, a strict policy, no inline code, and is never cached or framed", async () => {
    const asked = await ody.call("mail.send", { text: "framed" });
    const links = (await visit("/")).all("nav a").map(({ attribs }) => attribs.href);
    expect(links).toEqual(expect.arrayContaining(["/", "/history", "/health"]));

    for (const path of [...links, pathOf(asked), `/history/${asked.request_id}`, "/no-such-page"]) {
      const { status, headers, all, texts } = await visit(path);
      const policy = headers.get("content-security-policy");

      expect([path, status]).toEqual([path, path === "/no-such-page" ? 404 : 200]);
      expect(texts("header button")).toEqual(["Pause"]);
      expect(policy).toMatch(/default-src 'none'.*script-src 'self';.*frame-ancestors 'none'/);
      expect(policy).not.toMatch(/unsafe|\*|data:/);
      expect(headers.get("cache-control")).toBe("no-store");
      expect(all("style, [style], script:not([src])")).toEqual([]);
    }
  });

  it("pauses every workload, comes back to where the owner was, and resumes", async () => {
    const paused = await submit("/pause", { back: "/history?status=denied" });

    expect(paused.headers.get("location")).toBe(`${stack.api.url}/history?status=denied`);
    expect((await visit("/health")).texts("#brake > *")).toEqual(["Paused", "Resume"]);
    for (const workload of ["ody", "muninn"]) {
      expect((await stack.agent(workload).call("mail.read", { text: "paused" })).status).toBe(403);
    }

    const resumed = await submit("/resume", { back: "//example.net/" });

    expect(resumed.headers.get("location")).toBe("/");
    expect((await ody.call("mail.read", { text: "paused" })).status).toBe(200);
    expect(mail.callsWith("paused")).toHaveLength(1);
  });
});

describe("a request", () => {
  it("is approved from the home page, runs once, and then shows its outcome", async () => {
    const asked = await ody.call("mail.send", { text: "from home", cc: ["sam@example.org"], urgent: true });
    const home = await visit("/");
    expect(home.texts(".request h2")).toEqual(["ody asks to run mail.send"]);
    expect(home.texts(".request [data-clock]")[0]).toMatch(/^\d+ min left$/);
    expect(home.texts(".arguments dt")).toEqual(["text", "cc[0]", "urgent"]);
    expect(home.texts(".arguments dd")).toEqual(["from home", "sam@example.org", "true"]);

    const { action } = home.all(".request form")[0].attribs;
    const first = await submit(action, { decision: "approve_once" });
    const second = await submit(action, { decision: "approve_once" });
    await ody.outcome(asked);

    expect([first.status, second.status]).toEqual([303, 409]);
    expect(mail.callsWith("from home")).toHaveLength(1);
    const outcome = await visit(first.headers.get("location"));
    expect(outcome.texts("#outcome :is(p, pre)")).toEqual(["It ran once.", "from home"]);
    expect(outcome.all("main button")).toEqual([]);
  });

  it("has no Approve button if only Signal may approve it", async () => {
    await ody.call("mail.signal", { text: "by phone" });

    expect((await visit("/")).texts(".request button")).toEqual(["Deny"]);
  });

  it("whose outcome is unknown is resolved without sending anything", async () => {
    await ody.call("rent.pay", { text: "rent" });
    const home = await visit("/");
    expect(home.texts(".request button")).toEqual(["It did not run", "It ran"]);

    await submit(home.all(".request form")[0].attribs.action, { resolution: "not-run" });

    expect((await visit("/")).all(".request")).toEqual([]);
    expect(mail.callsWith("rent")).toHaveLength(1);
  });

  it.each([
    ["short", ""],
    ["long", "😀".repeat(40_000)],
  ])("keeps %s hostile text as text", async (_, padding) => {
    const markup = `</dd></main><img src=x onerror=alert(1)><!--text 0--><form action="/resume">&lt;$&`;
    const args = { [markup]: "key", text: `${padding}${markup}\u202egpj.exe` };
    const asked = await ody.call("mail.send", args, { purpose: markup, task_id: "<img/src=x>" });
    await ody.call(markup, {}, { request_id: "<img/src=y>" });

    const request = await visit(pathOf(asked));

    expect(request.texts(".arguments dt")).toEqual([JSON.stringify(markup), "text"]);
    expect(request.texts(".arguments dd")[1].endsWith(`${padding}${markup}\\u{202e}gpj.exe`)).toBe(true);
    await approve(asked);
    await ody.outcome(asked);
    await ody.call("mail.send", { ...args, again: true });
    const search = `/history?text=${encodeURIComponent(`">${markup}`)}`;
    for (const path of ["/", pathOf(asked), "/history", search, `/history/${asked.request_id}`]) {
      const { status, html, all } = await visit(path);
      expect([status, all('img, form[action="/resume"]')]).toEqual([200, []]);
      expect(html).not.toContain("\u202e");
    }
  });

  it("shows a recipient that follows a long body", async () => {
    await ody.call("mail.send", { body: "word ".repeat(1200), bcc: "archive_2027_@example.net" });

    expect((await visit("/")).texts(".arguments dd")).toEqual([
      "word ".repeat(1200),
      "archive_2027_@example.net",
    ]);
  });

  it.each([
    ["thousands of values", { list: Array.from({ length: 3000 }, (_, n) => n) }],
    ["a quarter of a million values", { list: Array(250_000).fill({}) }],
    ["a very long key", { ["k".repeat(5000)]: "value" }],
  ])("with %s is shown whole", async (_, args) => {
    const asked = await ody.call("mail.send", args);

    const shown = (await visit(pathOf(asked))).texts("#action pre").at(-1);

    expect(JSON.stringify(JSON.parse(shown)) === JSON.stringify(args)).toBe(true);
  });

  it("of a megabyte, among twenty, can be approved only where it is shown whole", async () => {
    const text = "<".repeat(2 ** 20);
    const asked = [];
    for (let n = 0; n < 20; n++) asked.push(await ody.call("mail.send", { text, n }));

    const home = await visit("/");
    const last = await visit(pathOf(asked[19]));

    expect(home.html.length).toBeLessThan(100_000);
    expect(home.texts(".request :is(button, .button)")).toEqual(
      Array(20).fill(["Deny", "Read in full"]).flat(),
    );
    expect(last.texts(".boxed")[0] === text).toBe(true);
    expect(last.texts(".request button")).toEqual(["Deny", "Approve"]);
  });
});

describe("live updates", () => {
  it("send nothing until something has changed, and never the arguments again", async () => {
    const asked = await ody.call("mail.send", { text: "sent only once" });
    const update = (version) => visit(pathOf(asked), { headers: { "pantheon-version": version } });
    let version;
    // The version also turns with the minute.
    await until(async () => {
      version = (await visit(pathOf(asked))).all("body")[0].attribs["data-version"];
      return (await update(version)).status === 204;
    });

    await stack.decide(asked, "deny");

    const changed = await update(version);
    expect(changed.texts("[data-state]")).toEqual(["Denied"]);
    expect(changed.html).not.toContain("sent only once");
  });
});

describe("history", () => {
  it("finds an action, and tells it step by step without its arguments", async () => {
    const muninn = stack.agent("muninn");
    const asked = await muninn.call("mail.send", { text: "traced words" });
    await approve(asked);
    await muninn.outcome(asked);

    const found = await visit("/history?text=+MAIL.send+&workload=muninn&status=success");
    expect(found.texts("#results strong")).toEqual(["mail.send"]);
    const trace = await visit(found.all("#results a")[0].attribs.href);

    expect(trace.texts(".timeline strong")).toEqual([
      "muninn asked for approval",
      "You approved it in the console",
      "Sent to muninn/mail",
      "It succeeded",
    ]);
    expect(trace.all(`a[href="${pathOf(asked)}"]`)).toHaveLength(1);
    expect(trace.html).not.toContain("traced words");
  });

  it("shows a gap as a gap", async () => {
    const { request_id } = await ody.call("rent.pay", { text: "gap" });

    expect((await visit(`/history/${request_id}`)).texts(".timeline strong")).toContain("Gap in the record");
  });

  it("pages back, and charts each workload's calls", async () => {
    const charted = async () => {
      const { texts } = await visit("/history");
      const column = texts("#activity thead th").indexOf("ody") + 1;
      return texts(`#activity td:nth-child(${column})`).reduce((sum, calls) => sum + Number(calls), 0);
    };
    const before = await charted();
    for (let n = 0; n < 55; n++) await ody.call("mail.read", { text: `read ${n}` });

    const first = await visit("/history?text=mail.read&workload=ody");
    const second = await visit(first.all("#results .button")[0].attribs.href);

    const links = [first, second].flatMap(({ all }) => all(".rows a").map(({ attribs }) => attribs.href));
    expect(first.all(".rows a")).toHaveLength(50);
    expect(new Set(links).size).toBe(links.length);
    expect(new Set(second.texts(".rows strong"))).toEqual(new Set(["mail.read"]));
    expect((await charted()) - before).toBe(55);
  });

  it("says what is wrong with a search or an id", async () => {
    const [search, trace] = [await visit("/history?status=perhaps"), await visit("/history/nothing")];

    expect([search.status, trace.status]).toEqual([400, 404]);
    expect(search.texts("main")[0]).toContain("status");
  });
});

describe("health", () => {
  it("tries each connector, and names the one that fails without its address", async () => {
    const rowOf = ({ texts }) => texts(".rows li").find((row) => row.startsWith("ody/mail"));
    expect(rowOf(await visit("/health"))).toContain("AnswersVersion 1.0.0");

    await mail.stop();
    const down = await visit("/health").finally(() => mail.start());

    expect(rowOf(down)).toContain("Failing");
    expect(down.html).not.toContain(new URL(mail.url).host);
  });

  it("locks: waiting requests are void, and no browser gets in until the operator unlocks", async () => {
    const asked = await ody.call("mail.send", { text: "locked" });

    expect((await submit("/lock")).texts("h1")).toEqual(["Locked"]);

    expect([(await visit("/")).status, (await submit("/resume")).status]).toEqual([401, 401]);
    await stack.api.post("/api/unlock");
    expect((await visit("/")).status).toBe(401);
    cookie = await ownerCookie(stack);
    expect((await visit("/")).texts("#brake > *")).toEqual(["Paused", "Resume"]);
    await submit("/resume");
    expect([await stateOf(asked), mail.callsWith("locked")]).toEqual(["cancelled", []]);
  });
});

describe("when other Workers are down", () => {
  afterEach(() => stack.start());

  it("still approves and pauses, and says what it cannot see", async () => {
    const hidden = await stack.agent("muninn").call("mail.send", { text: "out of reach" });
    await breakBindings(stack, (binding) => !["LOGINS", "HEIMDALL_ODY"].includes(binding) && "Throws");
    expect((await visit("/")).texts("main")[0]).not.toContain("Nothing is waiting");
    const asked = await ody.call("mail.send", { text: "in an outage" });

    const home = await visit("/");
    expect([home.status, home.texts(".arguments dd")]).toEqual([200, ["in an outage"]]);
    expect(home.texts("#unheard")[0]).toContain("No answer came from muninn");
    expect((await approve(asked)).status).toBe(303);
    expect((await ody.outcome(asked)).state).toBe("succeeded");
    expect((await visit("/health")).texts(".rows li")[0]).toContain("muninnDown");
    // Were it live, an update would bring the buttons without the arguments.
    const unseen = await visit(pathOf(hidden));
    expect([unseen.status, unseen.all("[data-version]")]).toEqual([503, []]);

    const paused = await submit("/pause");

    expect(paused.texts("main p")[0]).toContain("No answer came from muninn.");
    expect(paused.texts("#brake > *")).toEqual(["Partly paused", "Resume", "Pause"]);
    expect((await ody.call("mail.read", { text: "in an outage" })).status).toBe(403);
    await submit("/resume");
  });

  it("does not wait for one that hangs", async () => {
    await breakBindings(stack, (binding) => binding === "HEIMDALL_MUNINN" && "Hangs");
    const asked = await ody.call("mail.send", { text: "beside a hang" });

    const home = visit("/");
    const first = await Promise.race([approve(asked), home]);

    expect([first.status, (await ody.outcome(asked)).state]).toEqual([303, "succeeded"]);
    expect((await home).texts("#unheard")[0]).toContain("muninn");
  });
});
