import type { Child, FC } from "hono/jsx";
import type { ApprovalDetail } from "../../../shared/calls/service.ts";
import type { Json } from "../../../shared/json/canonical.ts";
import { counted } from "../../../shared/text/counted.ts";
import { Diff, isDiff } from "../frame/diff.tsx";
import { Text } from "../frame/text.tsx";
import { layOut } from "./argument-layout.ts";

const LONGEST_UNBOXED = 10_000;

/** A very long value scrolls in a box of its own, so that it cannot bury what comes after it. */
const Boxed: FC<{ name: string; text: string; children: Child }> = ({ name, text, children }) =>
  text.length <= LONGEST_UNBOXED ? (
    // biome-ignore lint/complexity/noUselessFragments: a child need not be an element
    <>{children}</>
  ) : (
    <>
      <small class="length">{counted(text.length, "character")}. Scroll to read all of it.</small>
      <section class="boxed" aria-label={name} tabindex={0}>
        {children}
      </section>
    </>
  );

/** Anything but a string is set as code, so that `true` and "true" differ. */
const Value: FC<{ path: string; value: Json }> = ({ path, value }) =>
  typeof value === "string" && value.trim() !== "" ? (
    <Boxed name={path} text={value}>
      <Text value={value} />
    </Boxed>
  ) : (
    <code>
      <Text value={JSON.stringify(value)} />
    </code>
  );

export const Summary: FC<{ summary: string }> = ({ summary }) => (
  <pre>
    <Text value={summary.slice(summary.indexOf("\n") + 1)} />
  </pre>
);

const Arguments: FC<{ json: string; summary: string }> = ({ json, summary }) => {
  const layout = layOut(json);
  if ("json" in layout) {
    return (
      <>
        <Summary summary={summary} />
        <Boxed name="All arguments" text={layout.json}>
          <pre>
            <Text value={layout.json} />
          </pre>
        </Boxed>
      </>
    );
  }
  if (layout.fields.length === 0) return <p class="muted">It takes no arguments.</p>;
  return (
    <dl class="arguments">
      {layout.fields.map(([path, value]) => (
        <div>
          <dt>{path}</dt>
          <dd>
            <Value path={path} value={value} />
          </dd>
        </div>
      ))}
    </dl>
  );
};

/** All that would be sent, and what the tool says it would do. */
export const Action: FC<{ detail: ApprovalDetail }> = ({ detail }) => {
  const { approval, sentence, preview } = detail;
  return (
    <>
      {sentence && (
        <p class="sentence">
          <Text value={sentence} />
        </p>
      )}
      {preview && (
        <Boxed name="Preview of the change" text={preview}>
          {isDiff(preview) ? (
            <Diff patch={preview} />
          ) : (
            <pre>
              <Text value={preview} />
            </pre>
          )}
        </Boxed>
      )}
      {detail.arguments === undefined ? (
        <p class="muted">Its arguments are no longer kept.</p>
      ) : (
        <Arguments json={detail.arguments} summary={approval.semantic_summary} />
      )}
    </>
  );
};
