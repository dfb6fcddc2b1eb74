import type { VNode } from "preact";
import { useAction } from "../data/use-action.ts";
import type { LiveRun } from "../data/use-live-run.ts";
import { Confirm } from "../parts/confirm.tsx";
import { ErrorNotice } from "../parts/states.tsx";
import { useSession } from "../session.ts";

export function CancelRun({ live: { run, trail, reload } }: { live: LiveRun }): VNode | null {
  const { client, actor } = useSession();
  const { act, error } = useAction();
  if (run.endedAt) return null;
  if (trail.some(({ type }) => type === "run.stopping")) {
    return (
      <p class="notice warn" role="status">
        Stopping. The run ends once no write is under way or unknown.
      </p>
    );
  }
  return (
    <div class="row">
      <ErrorNotice error={error} />
      <Confirm
        label="Cancel run"
        warning="No new call starts. A write that is under way finishes, and nothing is undone."
        onConfirm={() => act(() => client.runs.cancel(run.id, { actor }).then(reload))}
      />
    </div>
  );
}
