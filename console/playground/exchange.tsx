import type { VNode } from "preact";
import { useEffect, useLayoutEffect } from "preact/hooks";
import { Conversation } from "../conversation/conversation.tsx";
import { useLiveRun } from "../data/use-live-run.ts";
import { tokens } from "../format.ts";
import { Await } from "../parts/states.tsx";
import { CancelRun } from "../runs/cancel-run.tsx";

const FOLLOW_WITHIN_PX = 120;

/** One run of the thread. */
export function Exchange({ id, onEnded }: { id: string; onEnded(): void }): VNode {
  const loaded = useLiveRun(id);
  const { run, draft } = loaded.value ?? {};
  useEffect(() => {
    if (run?.endedAt) onEnded();
  }, [run?.endedAt]);

  // Measured before the page grows: someone who has scrolled up to read is left there.
  const wasAtEnd = document.body.scrollHeight - scrollY - innerHeight < FOLLOW_WITHIN_PX;
  useLayoutEffect(() => {
    if (wasAtEnd) document.querySelector(".composer")?.scrollIntoView({ block: "nearest" });
  }, [run, draft]);

  return (
    <Await loaded={loaded}>
      {(live) => (
        <>
          <Conversation live={live} />
          <div class="row spread">
            <small>
              Tokens: {tokens(live.run.usage)} · <a href={`#/runs/${id}`}>Open the run</a>
            </small>
            <CancelRun live={live} />
          </div>
        </>
      )}
    </Await>
  );
}
