import { createHash, randomUUID } from "node:crypto";
import { Hono } from "hono";
import MarkdownIt from "markdown-it";
import { HonoServer } from "./hono-server.ts";

const MAX_SESSIONS = 32;
const READS = ["current_user", "list_docs", "find_doc_by_title", "read_doc", "export_doc_markdown"];
const REVISED = ["replace_doc_with_markdown", "update_doc_title"];

export const WORKSPACE = "workspace-1";

/** As AFFiNE imports: fences survive, lists are flattened, and front matter becomes a divider and a heading. */
function blocksOf(markdown) {
  const blocks = [];
  let prefix = "";
  for (const token of new MarkdownIt().parse(markdown, {})) {
    if (token.type === "fence")
      blocks.push({ flavour: "affine:code", language: token.info, text: token.content.replace(/\n$/, "") });
    else if (token.type === "hr") blocks.push({ flavour: "affine:divider", prefix: "---", text: "" });
    else if (token.type === "heading_open") prefix = `${token.markup.replace(/[-=]/, "##")} `;
    else if (token.type === "list_item_open") prefix = "- ";
    else if (token.type === "inline") {
      const text = token.children
        .map((child) => (child.type === "softbreak" ? "\n" : child.content))
        .join("");
      blocks.push({ flavour: "affine:paragraph", prefix, text });
      prefix = "";
    }
  }
  return blocks;
}

function markdownOf(blocks) {
  const exported = ({ flavour, language, prefix = "", text }) => {
    if (flavour === "affine:code") return `\`\`\`${language}\n${text}\n\`\`\``;
    if (flavour === "affine:database") return "<!-- unsupported: database -->";
    return prefix + text.replace(/[!-/:-@[-`{-~]/g, "\\$&").replaceAll("\n", "&#10;");
  };
  return blocks.map(exported).join("\n\n");
}

class ToolError extends Error {
  constructor(message, structured) {
    super(message);
    this.structured = structured;
  }
}

/** One AFFiNE workspace. Tests edit it directly, as a person in the editor would. */
export class Affine {
  docs = new Map();
  connectors = [];
  /** When the connector's socket is down, `list_docs` calls nothing trashed. */
  listsNoTrash = false;

  add(title, markdown, fields = {}) {
    const doc = {
      id: randomUUID().slice(0, 13),
      title,
      blocks: blocksOf(markdown),
      edits: 0,
      inTrash: false,
      listed: true,
      ...fields,
    };
    this.docs.set(doc.id, doc);
    return doc;
  }

  edit(doc, markdown, editor = "owner") {
    Object.assign(doc, { blocks: blocksOf(markdown), edits: doc.edits + 1, editor });
  }

  /** It covers neither the trash nor tags. */
  revisionOf({ id, edits }) {
    return createHash("sha256").update(`${id} ${edits}`).digest("hex");
  }

  titled(start) {
    return [...this.docs.values()].filter(({ title }) => title.startsWith(start));
  }

  async connector(user, options = {}) {
    this.connectors.push(Object.assign(new AffineConnector(this, user), options));
    return this.connectors.at(-1).start();
  }

  stop() {
    return Promise.all(this.connectors.map((connector) => connector.stop()));
  }
}

/** One `affine-mcp-server` process: one user, a capped pool of sessions, and replies as event streams. */
class AffineConnector extends HonoServer {
  version = "3.8.5";
  readOnly = false;
  /** Like 3.2.2, which takes `expectedRevision` and overwrites anyway. */
  ignoresRevisions = false;
  /** How many of creation's three writes the next creation gets through, before its reply is lost. */
  creationDiesAfter;
  /** Runs before each tool, and may hold it up. */
  before = () => {};
  sessions = new Set();
  calls = [];

  constructor(affine, user) {
    super();
    this.affine = affine;
    this.user = user;
    this.token = `token-of-${user}`;
  }

  /** Its entry in a manifest. */
  entry(secret) {
    return { url: `${this.url}/mcp`, secret, user: `${this.token.slice(9)}@example.com` };
  }

  app() {
    return new Hono().all("/mcp", (c) => this.#serve(c));
  }

  stop() {
    this.sessions.clear();
    return super.stop();
  }

  async #serve(c) {
    if (c.req.header("authorization") !== `Bearer ${this.token}`) return c.text("Unauthorized", 401);
    const session = c.req.header("mcp-session-id");
    if (c.req.method === "DELETE") return c.body(null, this.sessions.delete(session) ? 200 : 400);
    if (!["application/json", "text/event-stream"].every((type) => c.req.header("accept")?.includes(type)))
      return c.text("Not Acceptable", 406);
    const { id, method, params } = await c.req.json();
    const reply = (result, headers = {}) =>
      c.body(`event: message\ndata: ${JSON.stringify({ jsonrpc: "2.0", id, result })}\n\n`, 200, {
        "content-type": "text/event-stream",
        ...headers,
      });

    if (method === "initialize") {
      if (this.sessions.size >= MAX_SESSIONS) return c.text("Too many sessions", 503, { "retry-after": "1" });
      const opened = randomUUID();
      this.sessions.add(opened);
      const serverInfo = { name: "affine-mcp", version: this.version };
      return reply(
        { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo },
        { "mcp-session-id": opened },
      );
    }
    if (!this.sessions.has(session))
      return c.json({ jsonrpc: "2.0", id: null, error: { code: -32000, message: "No valid session" } }, 400);
    if (id === undefined) return c.body(null, 202);
    if (method === "tools/list") return reply({ tools: this.#listed() });
    if (method !== "tools/call") return reply({});

    this.calls.push(params.name);
    await this.before(params.name, params.arguments);
    try {
      const result = this.#call(params.name, params.arguments);
      if (result === undefined) return c.text("Bad Gateway", 502);
      return reply({ content: [{ type: "text", text: JSON.stringify(result) }], structuredContent: result });
    } catch (error) {
      if (!(error instanceof ToolError)) throw error;
      return reply({
        isError: true,
        content: [{ type: "text", text: error.message }],
        structuredContent: error.structured,
      });
    }
  }

  #listed() {
    const names = this.readOnly ? READS : [...READS, ...REVISED, "create_doc_from_markdown", "trash_doc"];
    return names.map((name) => {
      const properties =
        REVISED.includes(name) && !this.ignoresRevisions ? { expectedRevision: { type: "string" } } : {};
      return { name, inputSchema: { type: "object", properties } };
    });
  }

  #call(name, args) {
    const { affine, user } = this;
    if (!this.#listed().some((tool) => tool.name === name))
      throw new ToolError(`MCP error -32602: Tool ${name} not found`);
    if (name === "current_user")
      return { id: `id-${user}`, name: user, email: `${user}@example.com`, disabled: false };
    if (args.workspaceId !== WORKSPACE) throw new ToolError("Workspace not found");
    const listed = [...affine.docs.values()].filter((doc) => doc.listed);
    if (name === "list_docs") return this.#list(listed, args);
    if (name === "find_doc_by_title") {
      const matches = listed
        .filter(({ title }) => title === args.title)
        .map(({ id, title, inTrash }) => ({ id, title, inTrash }));
      return { matches, truncated: false };
    }
    if (name === "create_doc_from_markdown") return this.#create(args);

    const doc = affine.docs.get(args.docId);
    if (READS.includes(name)) return this.#read(name, doc);
    if (!doc) throw new ToolError("Document not found");
    const currentRevision = affine.revisionOf(doc);
    if (!this.ignoresRevisions && (args.expectedRevision ?? currentRevision) !== currentRevision)
      throw new ToolError("Stale", {
        ok: false,
        code: "STALE_DOCUMENT_REVISION",
        retryable: false,
        details: { currentRevision },
      });
    if (name === "trash_doc") doc.inTrash = true;
    else if (name === "update_doc_title") Object.assign(doc, { title: args.title, edits: doc.edits + 1 });
    else affine.edit(doc, args.markdown, user);
    return { ok: true, docId: doc.id };
  }

  #list(docs, { first, after = "0" }) {
    if (first > 200) throw new ToolError("MCP error -32602: first is too big");
    const end = Number(after) + first;
    const edges = docs.slice(Number(after), end).map(({ id, title, inTrash }) => ({
      node: { id, title, tags: [], inTrash: inTrash && !this.affine.listsNoTrash },
    }));
    return {
      totalCount: docs.length,
      pageInfo: { hasNextPage: end < docs.length, endCursor: String(end) },
      edges,
    };
  }

  /** Only an export says that it is lossy, and only a read gives the revision. A missing page is no error. */
  #read(name, doc) {
    if (!doc) return { exists: false, title: null, blocks: [], markdown: "", lossy: false };
    const common = { exists: true, title: doc.title, markdown: markdownOf(doc.blocks) };
    if (name === "export_doc_markdown")
      return { ...common, lossy: doc.blocks.some(({ flavour }) => flavour === "affine:database") };
    const revision = this.version.startsWith("3.2") ? undefined : this.affine.revisionOf(doc);
    return { ...common, blocks: doc.blocks, revision };
  }

  #create({ title, markdown }) {
    const diesAfter = this.creationDiesAfter;
    this.creationDiesAfter = undefined;
    const doc = this.affine.add(title, "", { listed: diesAfter !== 1, editor: this.user });
    if (diesAfter !== 1 && diesAfter !== 2) this.affine.edit(doc, markdown, this.user);
    return diesAfter ? undefined : { ok: true, docId: doc.id, lossy: false };
  }
}
