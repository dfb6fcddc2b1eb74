import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import { glance } from "../data/json.ts";
import { inWords, moment } from "../format.ts";
import { Badge } from "../parts/badge.tsx";
import { Await, Empty, ShowMore } from "../parts/states.tsx";
import { type CallRef, Review } from "./review.tsx";
import type { Waiting } from "./use-waiting.ts";

export function Inbox({ waiting, chosen }: { waiting: Waiting; chosen: CallRef | undefined }): VNode {
  // The first call stays open once it is shown, so that no other slides under the pointer.
  const opened = useRef<CallRef>();
  const [first] = waiting.calls;
  opened.current = chosen ? undefined : (opened.current ?? (first && { runId: first.run.id, callId: first.call.id }));
  const shown = chosen ?? opened.current;
  const empty = (
    <Empty title="Nothing needs you">A call appears here when it awaits approval, or its outcome is unknown.</Empty>
  );

  const queue = (
    <nav class="card" aria-label="Waiting calls">
      {waiting.calls.map(({ run, call }) => (
        <a key={call.id} href={`#/inbox/${run.id}/${call.id}`} aria-current={call.id === shown?.callId}>
          <span class="row spread">
            <strong>{inWords(call.tool)}</strong>
            <Badge status={call.status} />
          </span>
          <span class="clipped">{glance(call.arguments)}</span>
          <small class="clipped">{[run.agent, run.user, moment(run.createdAt)].filter(Boolean).join(" · ")}</small>
        </a>
      ))}
    </nav>
  );

  return (
    <>
      <header>
        <h1>Inbox</h1>
        <p class="muted">Calls that wait for a person.</p>
      </header>
      <div class={shown ? `inbox ${chosen ? "has-choice" : ""}` : undefined}>
        <div class="stack queue">
          <Await loaded={waiting}>{() => (first ? queue : empty)}</Await>
          <ShowMore list={waiting} />
        </div>
        {shown && <Review key={shown.callId} {...shown} waiting={waiting} />}
      </div>
    </>
  );
}
