import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { Conversation } from "../conversation/conversation.tsx";
import { useLiveRun } from "../data/use-live-run.ts";
import { needsPerson } from "../decisions/decided.ts";
import { Await } from "../parts/states.tsx";
import type { Waiting } from "./use-waiting.ts";

export interface CallRef {
  runId: string;
  callId: string;
}

/** One waiting call, in the conversation that led to it. */
export function Review({ runId, callId, waiting }: CallRef & { waiting: Waiting }): VNode {
  const loaded = useLiveRun(runId);
  const call = loaded.value?.run.calls.find(({ id }) => id === callId);
  const isDecided = call !== undefined && !needsPerson(call);
  const next = waiting.calls.find((other) => other.call.id !== callId);
  useEffect(() => {
    if (isDecided) waiting.reload();
  }, [isDecided]);

  return (
    <section class="stack review" aria-label="The call and its conversation">
      <div class="row spread">
        <a class="phone-only" href="#/inbox">
          ← All waiting calls
        </a>
        <h2 class="extra">Conversation</h2>
        <a href={`#/runs/${runId}`}>Open the run</a>
      </div>
      <Await loaded={loaded}>{(live) => <Conversation live={live} />}</Await>
      {isDecided && next && (
        <a class="button more" href={`#/inbox/${next.run.id}/${next.call.id}`}>
          Next waiting call →
        </a>
      )}
    </section>
  );
}
