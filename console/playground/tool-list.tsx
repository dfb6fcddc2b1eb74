import type { AgentSummary } from "doggedly/client";
import type { VNode } from "preact";
import { inWords } from "../format.ts";

const APPROVALS = { always: "Needs approval", sometimes: "May need approval" };

export function ToolList({ agent }: { agent: AgentSummary }): VNode {
  return (
    <aside class="stack">
      <div class="row spread">
        <h2>Tools</h2>
        <small>{agent.model?.name}</small>
      </div>
      {agent.tools.length === 0 && <p class="muted">This agent has no tools that your key may use.</p>}
      {agent.tools.map(({ name, description, effect, approval, parameters }) => (
        <div key={name} class="card padded tool-card">
          <div class="row">
            <code>{name}</code>
            <span class="badge">{inWords(effect)}</span>
            {approval !== "never" && <span class="badge warn">{APPROVALS[approval]}</span>}
          </div>
          <p class="muted text">{description}</p>
          <details>
            <summary>Parameters</summary>
            <pre class="text">{JSON.stringify(parameters, null, 2)}</pre>
          </details>
        </div>
      ))}
    </aside>
  );
}
