import type { FC } from "hono/jsx";
import { answerOf } from "../../../shared/platform/ask.ts";
import { reveal } from "../../../shared/text/reveal.ts";
import { type Attention, type Env, type Section, settings } from "../context.ts";

const MAX_OF_A_SECTION = 8;
const LONGEST_LINE = 240;

interface Gathered {
  items: Attention[];
  /** The sections that could not say what waits in them. */
  failed: string[];
}

export async function gatherAttention(env: Env, sections: Section[]): Promise<Gathered> {
  const lists = await Promise.all(
    sections.map((section) => answerOf(async () => section.attention?.(env) ?? [])),
  );
  const gathered: Gathered = { items: [], failed: [] };
  for (const [index, list] of lists.entries()) {
    const link = sections[index]?.link?.(settings());
    if (!list) gathered.failed.push(link?.label ?? "One section");
    gathered.items.push(...(list?.slice(0, MAX_OF_A_SECTION) ?? []));
    const next = list?.[MAX_OF_A_SECTION];
    if (list && next) {
      const title = `${list.length - MAX_OF_A_SECTION} more`;
      gathered.items.push({
        kind: link?.label ?? next.kind,
        title,
        detail: "",
        href: link?.href ?? next.href,
      });
    }
  }
  return gathered;
}

function shortened(text: string): string {
  return reveal(text.length > LONGEST_LINE ? `${text.slice(0, LONGEST_LINE).toWellFormed()}…` : text);
}

export const AttentionList: FC<{ items: Attention[] }> = ({ items }) => (
  <section id="attention">
    <h2>To look at</h2>
    <ul class="rows">
      {items.map(({ kind, title, detail, href }) => (
        <li>
          <a href={href}>
            <strong>{shortened(title)}</strong>
            <span class="badge warn">{kind}</span>
            <small>{shortened(detail)}</small>
          </a>
        </li>
      ))}
    </ul>
  </section>
);
