import type { Batch } from "doggedly/client";
import type { VNode } from "preact";
import { count } from "../format.ts";

export const SEGMENTS: Record<string, string> = {
  succeeded: "tool",
  failed: "failed",
  cancelled: "delay",
  waiting: "person",
  running: "model",
};

export function endedOf({ counts, rows }: Batch): string {
  return `${count(counts.succeeded + counts.failed + counts.cancelled)} of ${count(rows)}`;
}

export function Progress({ batch }: { batch: Batch }): VNode {
  const counts: Record<string, number> = batch.counts;
  let percent = 0;
  return (
    <svg class="progress" role="img" aria-label={`${endedOf(batch)} rows have ended`}>
      {Object.entries(SEGMENTS).map(([status, colour]) => {
        const width = (100 * (counts[status] ?? 0)) / (batch.rows || 1);
        percent += width;
        return <rect key={status} class={colour} x={`${percent - width}%`} width={`${width}%`} height="100%" />;
      })}
    </svg>
  );
}
