import { Hono } from "hono";

/**
 * Hermes' session store and its `/api/sessions` routes, written from its documented API.
 *
 * - "0.19" answers with every live row of one session, and cannot reach rows that compaction hid.
 * - "later" pages at 500, includes the rows of ancestor sessions, and takes `include_compacted`.
 */
export class HermesSessions {
  routes = new Hono();
  /** Path and query of every request, oldest first. */
  requests = [];
  /** Seconds since the epoch, as Hermes counts. Replace it to write messages in the past. */
  clock = () => Date.now() / 1000;
  #sessions = new Map();
  #nextMessageId = 1;
  #lastTimestamp = 0;

  constructor(generation = "0.19") {
    this.generation = generation;
    this.routes.use("/api/sessions/*", (c, next) => {
      const url = new URL(c.req.url);
      this.requests.push(url.pathname + url.search);
      return next();
    });
    this.routes.get("/api/sessions", (c) => c.json(this.#list(c.req.query())));
    this.routes.post("/api/sessions", async (c) => {
      const { id = crypto.randomUUID(), title = null } = await c.req.json();
      if (this.has(id)) return c.json(error("session_exists"), 409);
      return c.json(this.#describe(this.create(id, { title })), 201);
    });
    this.routes.use("/api/sessions/:id/*", async (c, next) =>
      this.has(c.req.param("id")) ? next() : c.json(error("session_not_found"), 404),
    );
    this.routes.get("/api/sessions/:id", (c) =>
      c.json(this.#describe(this.#sessions.get(c.req.param("id")))),
    );
    this.routes.delete("/api/sessions/:id", (c) =>
      c.json({ id: c.req.param("id"), deleted: this.#sessions.delete(c.req.param("id")) }),
    );
    this.routes.get("/api/sessions/:id/messages", (c) =>
      c.json(this.#messages(c.req.param("id"), c.req.query())),
    );
  }

  has(sessionId) {
    return this.#sessions.has(sessionId);
  }

  /** `fields` are Hermes' own, such as `source`, `user_id`, `title` and `parent_session_id`. */
  create(sessionId, fields = {}) {
    const session = {
      id: sessionId,
      source: "api_server",
      user_id: null,
      model: "stand-in",
      title: null,
      started_at: this.clock(),
      ended_at: null,
      end_reason: null,
      parent_session_id: null,
      ...fields,
      rows: [],
    };
    this.#sessions.set(sessionId, session);
    return session;
  }

  /** Adds to the session, or to the child that has taken over from it. Returns the stored row. */
  append(sessionId, message) {
    const session = this.has(sessionId) ? this.#tip(sessionId) : this.create(sessionId);
    this.#lastTimestamp = message.timestamp ?? Math.max(this.clock(), this.#lastTimestamp + 1e-4);
    const row = {
      content: null,
      tool_call_id: null,
      tool_calls: null,
      tool_name: null,
      token_count: null,
      finish_reason: message.role === "assistant" ? finishReason(message) : null,
      reasoning: null,
      reasoning_content: null,
      ...message,
      timestamp: this.#lastTimestamp,
      id: this.#nextMessageId++,
      session_id: session.id,
    };
    session.rows.push(row);
    return row;
  }

  /** The live rows that the next turn would see. Empty for an unknown session. */
  history(sessionId) {
    return this.has(sessionId) ? live(this.#tip(sessionId)) : [];
  }

  /** The id under which the conversation now goes on. */
  effectiveId(sessionId) {
    return this.has(sessionId) ? this.#tip(sessionId).id : sessionId;
  }

  /** Hides every row, then inserts the first `keepFirst`, a summary and the last `keep` under new ids. */
  compactInPlace(sessionId, options = {}) {
    const session = this.#tip(sessionId);
    const compacted = compact(live(session), options);
    for (const row of session.rows) row.hidden = true;
    for (const row of compacted) this.append(session.id, row);
  }

  /** Ends the session, and carries the same rows as `compactInPlace` over to a child. */
  compactIntoChild(sessionId, childId, options = {}) {
    const parent = this.#tip(sessionId);
    Object.assign(parent, { ended_at: this.clock(), end_reason: "compression" });
    const { source, user_id } = parent;
    this.create(childId, { source, user_id, parent_session_id: parent.id });
    for (const row of compact(live(parent), options)) this.append(childId, row);
  }

  #tip(sessionId) {
    const session = this.#sessions.get(sessionId);
    const child =
      session.end_reason === "compression" &&
      [...this.#sessions.values()].find((other) => other.parent_session_id === sessionId);
    return child ? this.#tip(child.id) : session;
  }

  #lineage(session) {
    const parent = this.#sessions.get(session.parent_session_id);
    return parent?.end_reason === "compression" ? [...this.#lineage(parent), session] : [session];
  }

  #summary(session) {
    const { rows: _, ...fields } = session;
    const rows = live(session);
    return {
      ...fields,
      message_count: rows.length,
      tool_call_count: rows.flatMap((row) => row.tool_calls ?? []).length,
    };
  }

  #describe(session) {
    return { object: "hermes.session", session: this.#summary(session) };
  }

  #list(query) {
    const limit = Math.min(Number(query.limit ?? 50), 200);
    const offset = Number(query.offset ?? 0);
    const data = [...this.#sessions.values()]
      .filter((session) => !session.archived && (!query.source || session.source === query.source))
      .filter((session) => query.include_children === "true" || this.#lineage(session).length === 1)
      .map((root) => {
        const tip = query.include_children === "true" ? root : this.#tip(root.id);
        return {
          ...this.#summary(tip),
          last_active: tip.rows.at(-1)?.timestamp ?? tip.started_at,
          preview: String(tip.rows.find((row) => row.role === "user")?.content ?? "").slice(0, 60),
          ...(tip === root ? {} : { _lineage_root_id: root.id }),
        };
      })
      .sort((a, b) => b.last_active - a.last_active)
      .slice(offset, offset + limit);
    return { object: "list", limit, offset, has_more: data.length === limit, data };
  }

  #messages(sessionId, query) {
    const tip = this.#tip(sessionId);
    const answer = { object: "list", session_id: tip.id };
    if (this.generation === "0.19") return { ...answer, data: live(tip) };

    const rows = this.#lineage(tip)
      .flatMap((session) => (query.include_compacted === "true" ? session.rows : live(session)))
      .map(({ hidden: _, ...row }) => ({ display_kind: null, ...row }));
    const limit = Math.min(Number(query.limit ?? 500), 500);
    const offset = Number(query.offset ?? 0);
    const order = query.order ?? "latest";
    const end = Math.max(rows.length - offset, 0);
    const data =
      order === "oldest" ? rows.slice(offset, offset + limit) : rows.slice(Math.max(end - limit, 0), end);
    return { ...answer, data, pagination: { limit, offset, order, returned: data.length } };
  }
}

const live = (session) => session.rows.filter((row) => !row.hidden);
const finishReason = (message) => (message.tool_calls ? "tool_calls" : "stop");
const error = (code) => ({ error: { message: code, type: "invalid_request_error", code } });

/**
 * `merged` folds the summary into the first retained row. `restamped` gives retained rows the time
 * of the compaction: whether Hermes keeps their times is not documented, so both are on offer.
 */
function compact(rows, { keepFirst = 0, keep = 2, merged = false, restamped = false }) {
  const copy = ({ timestamp, ...row }) => (restamped ? row : { ...row, timestamp });
  const head = rows.slice(0, keepFirst).map(copy);
  const tail = rows.slice(Math.max(rows.length - keep, keepFirst)).map(copy);
  const summary = "[CONTEXT COMPACTION — REFERENCE ONLY] Earlier turns were summarised here.";
  if (!merged) return [...head, { role: "user", content: summary }, ...tail];
  const [first, ...rest] = tail;
  const content = `[PRIOR CONTEXT — for reference only; not a new message]\n${first.content}\n\n[END OF PRIOR CONTEXT — COMPACTION SUMMARY BELOW]\n\n${summary}`;
  return [...head, { ...first, content }, ...rest];
}
