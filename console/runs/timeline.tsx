import type { AuditEntry, Run } from "doggedly/client";
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { duration } from "../format.ts";
import { lanesOf, type Span, type SpanKind, scaleOf } from "./lanes.ts";

const LEGEND: Record<SpanKind, string> = {
  model: "Model",
  tool: "Tool",
  failed: "Failed",
  person: "Waiting for a person",
  delay: "Other wait",
};
const THINNEST_PERCENT = 1;

const describe = (span: Span): string => `${span.label}, ${duration(span.toMs - span.fromMs)}`;

export function Timeline({ run, trail }: { run: Run; trail: AuditEntry[] }): VNode {
  const [nowMs, setNowMs] = useState(Date.now());
  useEffect(() => {
    if (run.endedAt) return;
    const timer = setInterval(() => setNowMs(Date.now()), 1_000);
    return () => clearInterval(timer);
  }, [run.endedAt]);

  const lanes = lanesOf(run, trail, run.endedAt ? Date.parse(run.endedAt) : nowMs);
  const spans = lanes.flatMap((lane) => lane.spans);
  const { shareAt, isShortened } = scaleOf(spans);
  const percentAt = (timeMs: number): number => shareAt(timeMs) * (100 - THINNEST_PERCENT);
  if (lanes.length === 0) return <p class="card padded muted">No reply from the model so far.</p>;

  return (
    <figure class="card padded timeline">
      {lanes.map((lane) => (
        <div key={lane.id} class="lane">
          <span class="clipped">{lane.name}</span>
          <svg role="img" aria-label={lane.spans.map(describe).join(". ") || "Did not run"}>
            {lane.spans.map((span, position) => (
              <rect
                key={position}
                class={span.kind}
                x={`${percentAt(span.fromMs)}%`}
                width={`${Math.max(THINNEST_PERCENT, percentAt(span.toMs) - percentAt(span.fromMs))}%`}
                height="100%"
                rx="3"
              >
                <title>{describe(span)}</title>
              </rect>
            ))}
          </svg>
          <small>
            {lane.spans.length > 0 && duration(lane.spans.reduce((sum, span) => sum + span.toMs - span.fromMs, 0))}
          </small>
        </div>
      ))}
      <figcaption class="row legend">
        {Object.entries(LEGEND)
          .filter(([kind]) => spans.some((span) => span.kind === kind))
          .map(([kind, label]) => (
            <small key={kind} class={`key ${kind}`}>
              {label}
            </small>
          ))}
        {isShortened && <small>Long waits are drawn short.</small>}
      </figcaption>
    </figure>
  );
}
