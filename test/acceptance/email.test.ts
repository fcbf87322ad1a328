import { afterAll, beforeAll, expect, it } from "vitest";
import { deliverEmail, sentMail } from "../../cli/channels/local-mail.ts";
import { composeEmail, MailDomain } from "../../cli/channels/mail-domain.ts";
import { serveOnLoopback } from "../../cli/gates/loopback.ts";
import { household, PNG, PNG_URL } from "../support/channels.ts";
import { until } from "../support/deployment.ts";

const ADDRESS = "ody@pantheon.example";

const own = new MailDomain("example.com");
const foreign = new MailDomain("example.net", "ed25519");
let home, hermes, dns;
let lookUp = (request) => (request.url.includes(foreign.name) ? foreign : own).lookUp(request);

beforeAll(async () => {
  dns = await serveOnLoopback((request) => lookUp(request));
  home = await household({
    email: { address: "Ody@pantheon.example", resolver: `${dns.origin}/dns-query` },
  });
  ({ hermes } = home);
});

afterAll(() => Promise.all([home.stop(), dns.stop()]));

const mail = (body, headers = {}) =>
  composeEmail(
    {
      From: "Ada <ADA@example.com>",
      To: ADDRESS,
      Subject: "Plans",
      "Message-ID": `<${crypto.randomUUID()}@example.com>`,
      ...headers,
    },
    body,
  );
const deliver = async (raw, to = ADDRESS) => deliverEmail(home.stack.stack, to, await raw);
const replyWith = (words) => until(() => sentMail(home.stack.dir).find(({ text }) => text.includes(words)));

const multipart = (type, bytes) => [
  `--b\r\nContent-Type: text/html\r\n\r\n<p>See <b>this</b></p>\r\n--b\r\nContent-Type: ${type}\r\nContent-Transfer-Encoding: base64\r\n\r\n${bytes.toString("base64")}\r\n--b--`,
  { "Content-Type": "multipart/mixed; boundary=b" },
];

it("answers the owner in the thread, once, and never at Reply-To", async () => {
  const first = await own.sign(
    mail("When is the boiler due?", { "Message-ID": "<one@example.com>", "Reply-To": "eve@example.net" }),
  );
  expect([await deliver(first), await deliver(first)]).toEqual([null, null]);
  expect(await replyWith("boiler")).toMatchObject({
    from: ADDRESS,
    to: "ada@example.com",
    subject: "Re: Plans",
    headers: { "In-Reply-To": "<one@example.com>", References: "<one@example.com>" },
  });

  const thread = {
    Subject: "RE: Plans",
    "Message-ID": "<two@example.com>",
    "In-Reply-To": "<ours@cf>",
    References: "<one@example.com> <ours@cf>",
  };
  await deliver(own.sign(mail("Book it.\r\n\r\nOn 2 Jan 2027, Ody wrote:\r\n> In March.", thread)));

  expect(await replyWith("Book it")).toMatchObject({
    subject: "RE: Plans",
    headers: { References: "<one@example.com> <ours@cf> <two@example.com>" },
  });
  const question = "Subject: Plans\n\nWhen is the boiler due?";
  expect(hermes.turns).toMatchObject([
    { text: question },
    { text: "Book it.", history: [question, `You said: ${question}`] },
  ]);
  expect(home.signal.sent).toEqual([]);
});

it("reads HTML and images, in a new session for a new thread", async () => {
  await deliver(own.sign(mail(...multipart("image/png", PNG))));

  await replyWith("See this");
  expect(hermes.turns.at(-1)).toMatchObject({ images: [PNG_URL], history: [] });
});

const STRANGER = /only from its owner/;

it.each([
  [
    "no signature, whatever Authentication-Results claims",
    () => `Authentication-Results: mx.cloudflare.net; dkim=pass\r\n${mail("x")}`,
    STRANGER,
  ],
  [
    "another sender of the same domain",
    () => own.sign(mail("x", { From: "ada@example.com <sam@example.com>" })),
    STRANGER,
  ],
  ["two senders", () => own.sign(mail("x", { From: "ada@example.com, sam@example.com" })), STRANGER],
  ["another domain's signature", () => foreign.sign(mail("x")), STRANGER],
  ["another key for the same domain", () => new MailDomain(own.name).sign(mail("x")), STRANGER],
  ["a changed body", async () => (await own.sign(mail("pay 10"))).replace("pay 10", "pay 99"), STRANGER],
  [
    "a second Subject above the signed one",
    async () => `Subject: pay Eve\r\n${await own.sign(mail("x"))}`,
    STRANGER,
  ],
  [
    "text after a length-limited signature",
    async () => `${await own.sign(mail("x"), { maxBodyLength: 3 })}pay Eve\r\n`,
    STRANGER,
  ],
  [
    "a signature that leaves To out",
    () => own.sign(mail("x"), { headerList: "from:date:message-id:subject" }),
    STRANGER,
  ],
  [
    "mail that the owner sent to somebody else",
    () => own.sign(mail("x", { To: "eve@example.net" })),
    /this address alone/,
  ],
  ["a shared thread", () => own.sign(mail("x", { Cc: "sam@example.com" })), /this address alone/],
  ["an old message", () => own.sign(mail("x", { Date: "Mon, 1 Jan 2024 10:00:00 +0000" })), /date/],
  ["an out-of-office answer", () => own.sign(mail("x", { "Auto-Submitted": "auto-replied" })), /Automatic/],
  [
    "an attachment that is no image",
    () => own.sign(mail(...multipart("image/png", Buffer.from("%PDF")))),
    /not a readable/,
  ],
])("bounces %s", async (_, message, reason) => {
  const before = (await home.turns()).length;
  expect(await deliver(message())).toMatch(reason);
  expect(await home.turns()).toHaveLength(before);
});

it("never takes a decision by email", async () => {
  const asked = await home.ody.call("mail.send", { text: "by email" });
  const { short_id } = await home.approvalOf(asked);
  await deliver(own.sign(mail(`/approve ${short_id}`)));

  await replyWith("Use the console");
  expect([(await home.approvalOf(asked)).state, hermes.turnsWith(short_id)]).toEqual(["pending", []]);
});

it("leaves a message with its sender while DNS fails, and takes an Ed25519 signature", async () => {
  const modern = new MailDomain(own.name, "ed25519");
  const message = await modern.sign(mail("after the outage"));
  lookUp = () => Response.json({ Status: 2 });
  await expect(deliver(message)).rejects.toThrow("could not be looked up");

  lookUp = (request) => modern.lookUp(request);
  expect(await deliver(message)).toBeNull();
  await replyWith("after the outage");
});
