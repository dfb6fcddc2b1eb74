import type { ComponentChildren, VNode } from "preact";
import type { LiveRun } from "../data/use-live-run.ts";
import { Value } from "../parts/value.tsx";
import { CallCard } from "./call-card.tsx";

export function Conversation({ live }: { live: LiveRun }): VNode {
  const { run, draft } = live;
  const rounds = [...new Set([...run.turns, ...run.calls].map(({ round }) => round))].sort((a, b) => a - b);
  const isWorking = run.status === "queued" || run.status === "running";

  function partsOf(round: number): VNode[] {
    const text = run.turns.find((turn) => turn.round === round)?.text;
    const isStructured = round === rounds.at(-1) && run.output instanceof Object;
    const cards = run.calls
      .filter((call) => call.round === round)
      .map((call) => <CallCard key={call.id} live={live} call={call} />);
    if (!text) return cards;
    return [
      <Message key={round} from={run.agent}>
        {isStructured ? <Value value={run.output} /> : text}
      </Message>,
      ...cards,
    ];
  }

  return (
    <div class="stack conversation">
      {run.input !== null && (
        <Message from={run.user ?? "User"} isUser>
          {run.input}
        </Message>
      )}
      {rounds.flatMap(partsOf)}
      {draft && <Message from={run.agent}>{draft}</Message>}
      {isWorking && !draft && (
        <p class="working" role="status">
          Working…
        </p>
      )}
      {run.error && (
        <p class="notice bad text">
          <code>{run.error.code}</code> {run.error.message}
        </p>
      )}
      {run.status === "cancelled" && !run.error && <p class="notice">This run was cancelled.</p>}
    </div>
  );
}

function Message({ from, isUser, children }: { from: string; isUser?: boolean; children: ComponentChildren }): VNode {
  return (
    <div class={`message ${isUser ? "from-user" : ""}`}>
      <small>{from}</small>
      <div class="text">{children}</div>
    </div>
  );
}
