import type { FC } from "hono/jsx";
import type { Delivery, NoticeRecord } from "../../../shared/channels/owner-messages.ts";
import type { TurnRecord, TurnState } from "../../../shared/channels/service.ts";
import { Text } from "../frame/text.tsx";
import { Moment } from "../frame/words.tsx";

const TONES: Record<Delivery["state"] | TurnState, string> = {
  sent: "good",
  answered: "good",
  waiting: "warn",
  queued: "warn",
  running: "warn",
  failed: "bad",
  dropped: "muted",
  cancelled: "muted",
};

const State: FC<{ state: keyof typeof TONES; reason: string | null }> = ({ state, reason }) => (
  <span class={`badge ${TONES[state]}`}>{reason ? `${state}: ${reason.replaceAll("_", " ")}` : state}</span>
);

const Notice: FC<{ notice: NoticeRecord }> = ({ notice: { text, source, created_at, deliveries } }) => (
  <article class="card">
    {text ? (
      <pre>
        <Text value={text} />
      </pre>
    ) : (
      <p>A reply on {source}. Its text is not kept.</p>
    )}
    <p class="muted">
      <Moment at={created_at} />
      {deliveries.length === 0 && " · shown only here"}
      {deliveries.map(({ route, state, reason, attempts }) => (
        <>
          {` · ${route} `}
          <State state={state} reason={reason} />
          {attempts > 1 && ` ${attempts} attempts`}
        </>
      ))}
    </p>
  </article>
);

const Turns: FC<{ turns: TurnRecord[] }> = ({ turns }) => (
  <table>
    <tr>
      <th>Received</th>
      <th>Channel</th>
      <th>State</th>
    </tr>
    {turns.map(({ message, state, reason }) => (
      <tr>
        <td>
          <Moment at={message.received_at} />
        </td>
        <td>{message.channel}</td>
        <td>
          <State state={state} reason={reason} />
        </td>
      </tr>
    ))}
  </table>
);

export const Messages: FC<{ notices: NoticeRecord[]; turns: TurnRecord[] }> = ({ notices, turns }) => {
  const unseen = turns.filter(({ unseen_answer }) => unseen_answer !== null);
  return (
    <>
      {unseen.length > 0 && <h2>Answers that your chat app has not shown yet</h2>}
      {unseen.map(({ message, unseen_answer }) => (
        <article class="card">
          <pre>
            <Text value={unseen_answer ?? ""} />
          </pre>
          <p class="muted">
            <Moment at={message.received_at} /> · {message.channel}
          </p>
        </article>
      ))}
      <h2>To you</h2>
      {notices.length === 0 && <p class="card">Pantheon has sent you nothing yet.</p>}
      {notices.map((notice) => (
        <Notice notice={notice} />
      ))}
      {turns.length > 0 && <h2>To Hermes</h2>}
      {turns.length > 0 && <Turns turns={turns} />}
    </>
  );
};
