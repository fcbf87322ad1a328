// Keeps an open page current. Every page works without it.

const QUICKEST_POLL_MS = 400;
const ACTIVE_POLL_MS = 3000;
const IDLE_POLL_MS = 20_000;
const HIDDEN_POLL_MS = 60_000;
const IDLE_AFTER_MS = 300_000;
const ANSWER_LIMIT_MS = 20_000;

/** A button that has just appeared or moved ignores presses for this long: they were meant for something else. */
const SETTLE_MS = 1200;

/** How long an ended request keeps its place once no other is open. */
const LINGER_MS = 20_000;

const LOCAL_TIME = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

// Any server on this host is sent the login's cookie. Storage belongs to our port alone, so changes need this too.
const BROWSER_KEY = "pantheon-browser";
const browserKey = localStorage.getItem(BROWSER_KEY) ?? crypto.randomUUID();
localStorage.setItem(BROWSER_KEY, browserKey);

const source = document.body.dataset.version ? location.href : "/frame";
const title = document.title;
let version = document.body.dataset.version ?? "none";
let delayMs = QUICKEST_POLL_MS;
let activeAtMs = Date.now();
let timer = 0;
let isPolling = false;

/** @type {WeakMap<Element, number>} */
const settling = new WeakMap();

/** @param {string} selector @param {ParentNode} root @returns {HTMLElement[]} */
function all(selector, root = document) {
  return Array.from(root.querySelectorAll(selector));
}

/** What a node stands for. A link, form, field or button is never reused for another target. @param {Node} node */
function keyOf(node) {
  if (!(node instanceof Element)) return node.nodeName;
  const names = ["id", "href", "action", "formaction", "name"];
  if (node.matches("button, [type=hidden]")) names.push("value");
  return JSON.stringify([node.nodeName, ...names.map((name) => node.getAttribute(name))]);
}

/**
 * Makes `shown` like `fresh` in place, which keeps focus, selection, open details and typed text.
 * @param {Node} shown @param {Node} fresh
 */
function patch(shown, fresh) {
  if (!(shown instanceof Element && fresh instanceof Element)) {
    if (shown.nodeValue !== fresh.nodeValue) shown.nodeValue = fresh.nodeValue;
  } else if (shown.hasAttribute("data-queue")) {
    patchQueue(shown, fresh);
  } else if (!shown.matches("[data-frozen], input, select, textarea")) {
    patchAttributes(shown, fresh);
    patchChildren(shown, fresh);
  }
}

/** @param {Element} shown @param {Element} fresh */
function patchAttributes(shown, fresh) {
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (name === "open" || name === "aria-disabled") continue;
    const value = fresh.getAttribute(name);
    if (value === null) shown.removeAttribute(name);
    else if (value !== shown.getAttribute(name)) shown.setAttribute(name, value);
  }
}

/** @param {Element} shown @param {Element} fresh */
function patchChildren(shown, fresh) {
  const spare = Map.groupBy([...shown.childNodes].reverse(), keyOf);
  const pairs = [...fresh.childNodes].map((node) => ({ node, match: spare.get(keyOf(node))?.pop() }));
  for (const node of [...spare.values()].flat()) node.remove();
  let next = shown.firstChild;
  for (const { node, match } of pairs) {
    // Moving an element would drop its focus, so the text between elements gives way.
    while (match instanceof Element && next instanceof Text) {
      const text = next;
      next = text.nextSibling;
      text.remove();
    }
    if (match === next) next = match.nextSibling;
    else shown.insertBefore(match ?? node, next);
    if (match) patch(match, node);
  }
}

/**
 * No card changes its size or place. A new request goes last, and one that has ended stays, disarmed.
 * @param {Element} shown @param {Element} fresh
 */
function patchQueue(shown, fresh) {
  const arrivals = new Map(all(":scope > *", fresh).map((card) => [card.id, card]));
  const cards = all(":scope > *", shown);
  for (const card of cards) {
    const current = arrivals.get(card.id);
    arrivals.delete(card.id);
    setEnded(card, !current);
    const status = card.querySelector(".standing");
    const currentStatus = current?.querySelector(".standing");
    if (status && currentStatus) patch(status, currentStatus);
  }
  shown.append(...arrivals.values());
}

/** A request also drops out while its workload is down, so this can be undone. @param {HTMLElement} card @param {boolean} ended */
function setEnded(card, ended) {
  if (ended === "ended" in card.dataset) return;
  if (ended) card.dataset.ended = String(Date.now());
  else delete card.dataset.ended;
  for (const button of all("button", card)) showArmed(button);
  if (!ended) return;
  for (const clock of all("[data-clock]", card)) clock.textContent = "";
  for (const badge of all("[data-state]", card)) {
    badge.className = "badge muted";
    badge.textContent = "No longer listed";
  }
}

/** Ended requests leave only when that can move no other request under the owner's eyes. */
function sweep() {
  const isCalm = all("[data-queue] > *").every((card) => Date.now() - Number(card.dataset.ended) > LINGER_MS);
  if (document.hidden || isCalm) for (const card of all("[data-ended]")) card.remove();
}

/** `disabled` would drop the focus, so presses are turned away when the form is sent. @param {Element} button */
function showArmed(button) {
  button.ariaDisabled = settling.has(button) || button.closest("[data-ended]") ? "true" : null;
}

/** @param {Element} button */
function settle(button) {
  clearTimeout(settling.get(button));
  const arm = () => {
    settling.delete(button);
    showArmed(button);
  };
  settling.set(button, setTimeout(arm, SETTLE_MS));
  showArmed(button);
}

/** Where each button is, and what it would send. Pause is left out: it must always work. */
function buttonPlaces() {
  return new Map(
    all("form[method=post] button:not(#pause)").map((button) => {
      const { x, y } = button.getBoundingClientRect();
      const fields = all("[type=hidden]", button.closest("form") ?? button).map(keyOf);
      return [button, `${Math.round(x)} ${Math.round(y)} ${fields}`];
    }),
  );
}

/** @param {ParentNode} root */
function localizeTimes(root) {
  for (const time of all("time[data-local]", root)) {
    time.textContent = LOCAL_TIME.format(new Date(time.getAttribute("datetime") ?? ""));
  }
}

function showWaiting() {
  const waiting = document.getElementById("waiting")?.firstChild?.textContent;
  document.title = waiting ? `(${waiting}) ${title}` : title;
}

/** @param {Document} fresh */
function show(fresh) {
  const before = buttonPlaces();
  localizeTimes(fresh);
  for (const region of all("[data-live]")) {
    const current = fresh.getElementById(region.id);
    if (current) patch(region, current);
  }
  sweep();
  for (const [button, place] of buttonPlaces()) if (before.get(button) !== place) settle(button);
  version = fresh.body.dataset.version ?? version;
  showWaiting();
}

/** Gives what is wrong, or nothing. */
async function refresh() {
  const response = await fetch(source, {
    headers: { "pantheon-version": version, [BROWSER_KEY]: browserKey },
    // Cloudflare Access answers an ended session with a redirect.
    redirect: "manual",
    signal: AbortSignal.timeout(ANSWER_LIMIT_MS),
  });
  if (response.status === 200) show(new DOMParser().parseFromString(await response.text(), "text/html"));
  if (response.ok) return "";
  const isSignedOut = response.type === "opaqueredirect" || [401, 403].includes(response.status);
  return isSignedOut ? "You are signed out. This page no longer updates." : "This page may be out of date.";
}

async function poll() {
  if (isPolling) return;
  isPolling = true;
  clearTimeout(timer);
  const problem = await refresh().catch(() => "No connection. This page may be out of date.");
  for (const notice of all("#connection")) if (notice.textContent !== problem) notice.textContent = problem;
  const slowestMs = Date.now() - activeAtMs > IDLE_AFTER_MS ? IDLE_POLL_MS : ACTIVE_POLL_MS;
  delayMs = document.hidden ? HIDDEN_POLL_MS : Math.min(delayMs * 2, slowestMs);
  timer = setTimeout(poll, delayMs);
  isPolling = false;
}

function noteActivity() {
  activeAtMs = Date.now();
  if (delayMs <= ACTIVE_POLL_MS) return;
  delayMs = ACTIVE_POLL_MS;
  void poll();
}

/** @param {Element} element @param {string} attribute */
function addBrowserKey(element, attribute) {
  const url = new URL(element.getAttribute(attribute) ?? "", location.href);
  url.searchParams.set(BROWSER_KEY, browserKey);
  element.setAttribute(attribute, url.href);
}

document.addEventListener("submit", (event) => {
  const { target: form, submitter: button } = event;
  if (button?.ariaDisabled === "true") return event.preventDefault();
  if (button?.hasAttribute("formaction")) addBrowserKey(button, "formaction");
  else if (form instanceof Element && form.matches("[method=post]")) addBrowserKey(form, "action");
  // A double tap would otherwise end on a page that says "already decided".
  if (button?.closest(".request")) settle(button);
});
document.addEventListener("visibilitychange", () => (document.hidden ? sweep() : noteActivity()));
for (const type of ["pointerdown", "pointermove", "keydown"]) document.addEventListener(type, noteActivity);

// Resume takes the place of Pause, where the second half of a double tap would land.
for (const button of all("#resume")) settle(button);
localizeTimes(document);
showWaiting();
timer = setTimeout(poll, delayMs);
