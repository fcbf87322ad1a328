import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { MonitorEntry, monitorProblems } from "../../../shared/manifest/monitors.ts";
import { allowedOriginOf, isApprovedRedirect, isPublic, mayFetch } from "../../../shared/monitors/address.ts";
import { pageOf } from "../../../shared/monitors/paging.ts";
import { nextRunMs } from "../../../shared/platform/cron.ts";

// Every address here is only parsed. Nothing is sent to any of them.
describe("the address guard", () => {
  it.each(
    `127.0.0.1 127.1 2130706433 0x7f000001 0177.0.0.1 127.0.0.1. ①②⑦.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1
     169.254.169.254 100.64.0.1 192.0.0.192 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 [::] [::1] [::ffff:10.0.0.1]
     [::a00:1] [64:ff9b::a00:1] [2002:a00:1::] [2001::1] [fd00:ec2::254] [fe80::1] [ff02::1] localhost LOCALHOST. a.localhost
     nas printer.local metadata.google.internal router.home.arpa nas.lan.. ada:secret@example.com`.split(
      /\s+/,
    ),
  )("refuses %s", (host) => expect(isPublic(new URL(`http://${host}/`))).toBe(false));

  it.each([
    "example.com",
    "example.com.",
    "bücher.example:8443",
    "93.184.215.14",
    "[2606:4700::1111]",
    "local.gov.uk",
  ])("accepts %s", (host) => expect(isPublic(new URL(`https://${host}/`))).toBe(true));

  it("refuses every private address, however it is spelled", () => {
    fc.assert(
      fc.property(fc.constantFrom(10, 127), fc.nat(2 ** 24 - 1), (first, rest) => {
        const number = first * 2 ** 24 + rest;
        const mapped = `[::ffff:${(number >>> 16).toString(16)}:${(number & 0xffff).toString(16)}]`;
        const spellings = [
          number,
          `0x${number.toString(16)}`,
          `0${number.toString(8)}`,
          `${first}.${rest}`,
          mapped,
        ];
        return spellings.every((host) => !isPublic(new URL(`http://${host}/`)));
      }),
    );
  });

  it("refuses other schemes, and lets an allowed origin through at its own port only", () => {
    const allowed = [allowedOriginOf("127.0.0.1:8000")];
    const may = (url) => mayFetch(new URL(url), allowed);
    expect(may("http://127.0.0.1:8000/page")).toBe(true);
    const others = [
      "http://127.0.0.1:8001/",
      "blob:http://127.0.0.1:8000/x",
      "file:///etc/hosts",
      "ftp://example.com/",
    ];
    expect(others.filter(may)).toEqual([]);
  });

  it.each([
    "localhost",
    "http://localhost:80",
    "a:0",
    "a:99999",
    "a:1/b",
    "u@a:1",
    "169.254.169.254:80",
    "0.0.0.0:80",
  ])("does not take %s for --allow-source", (source) => expect(allowedOriginOf(source)).toBeUndefined());

  it.each([
    ["http://example.com/", "https://example.com/hours/", true],
    ["https://example.com/", "https://www.example.com/", true],
    ["https://example.com/", "http://example.com/", false],
    ["https://example.com/", "https://example.com:8443/", false],
    ["https://example.com/", "https://example.com.example.net/", false],
  ])("from %s to %s is approved: %s", (source, to, approved) => {
    const monitor = { source, redirect_hosts: ["www.example.com"] };
    expect(isApprovedRedirect(monitor, new URL(source), new URL(to))).toBe(approved);
  });
});

describe("a monitor's definition", () => {
  const entry = (fields) => MonitorEntry.safeParse({ source: "https://example.com/", ...fields });

  it("takes the contract's fields, and is disabled by default", () => {
    const fields = {
      schema: "pantheon.monitor.v1",
      retrieval_profile: "HTML",
      change_policy: "content-hash",
    };
    expect(entry(fields).data).toMatchObject({
      retrieval_profile: "html",
      maximum_bytes: 1_048_576,
      enabled: false,
    });
  });

  it.each([
    [{ schedule: "* * * * * *" }, "five cron fields"],
    [{ schedule: "61 * * * *" }, "five cron fields"],
    [{ schedule: "0 0 31 2 *" }, "never comes"],
    [{ timezone: "" }, "name a time zone"],
    [{ timezone: "London" }, "time zone"],
    [{ select: "p[" }, "CSS selector"],
    [{ ignore: null }, "in quotes"],
    [{ charset: "klingon" }, "encoding"],
    [{ redirect_hosts: ["https://example.com"] }, "host name"],
  ])("names the mistake in %j", (fields, message) =>
    expect(entry(fields).error.issues[0].message).toContain(message),
  );

  it("refuses selectors that its profile cannot use, and a webhook without a secret", () => {
    const monitors = { news: entry({ retrieval_profile: "feed", select: "p" }).data };
    const problems = monitorProblems({ monitors, capture_webhook: { headers: {} } });
    expect(problems.map(({ path }) => path.join("."))).toEqual(["monitors.news.select", "capture_webhook"]);
  });

  it("keeps to its time zone across a change of the clocks", () => {
    const next = (after) =>
      new Date(nextRunMs("0 7 * * *", "Europe/London", Date.parse(after))).toISOString();
    expect(next("2027-03-26T12:00Z")).toBe("2027-03-27T07:00:00.000Z");
    expect(next("2027-03-27T12:00Z")).toBe("2027-03-28T06:00:00.000Z");
  });
});

it("never starts or ends a page inside a character", () => {
  const whole = "a😀".repeat(15_000);
  fc.assert(fc.property(fc.nat(50_000), (offset) => pageOf(whole, offset).text.isWellFormed()));
});
