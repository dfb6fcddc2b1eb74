import type { VNode } from "preact";
import { useContext, useState } from "preact/hooks";
import { AgentsContext } from "../data/agents.ts";
import { useStored } from "../data/use-stored.ts";
import { Empty, Loading } from "../parts/states.tsx";
import { useSession } from "../session.ts";
import { Composer } from "./composer.tsx";
import { Exchange } from "./exchange.tsx";
import { ToolList } from "./tool-list.tsx";

interface Thread {
  id: string;
  agent: string | undefined;
  runIds: string[];
}

function newThread(agent?: string): Thread {
  return { id: `playground-${crypto.randomUUID().slice(0, 13)}`, agent, runIds: [] };
}

export function Playground(): VNode {
  const { client } = useSession();
  const agents = useContext(AgentsContext)?.filter(({ model }) => model);
  const [thread, setThread] = useStored("thread", newThread());
  const [endedIds, setEndedIds] = useState<string[]>([]);
  if (!agents) return <Loading />;
  const agent = agents.find(({ name }) => name === thread.agent) ?? agents[0];
  if (!agent) return <Empty title="No agent has a model">Give an agent a model to talk to it here.</Empty>;
  const { name } = agent;

  async function send(input: string): Promise<void> {
    const run = await client.runs.create({ agent: name, input, threadId: thread.id, stream: true });
    setThread({ ...thread, agent: name, runIds: [...thread.runIds, run.id] });
  }

  return (
    <>
      <header class="row spread">
        <div>
          <h1>Playground</h1>
          <p class="muted">These are real runs: their tools act.</p>
        </div>
        <div class="row filters">
          <select aria-label="Agent" value={name} onChange={(event) => setThread(newThread(event.currentTarget.value))}>
            {agents.map((each) => (
              <option key={each.name}>{each.name}</option>
            ))}
          </select>
          <button type="button" onClick={() => setThread(newThread(name))}>
            New thread
          </button>
        </div>
      </header>
      <div class="playground">
        <section class="stack" aria-label="Thread">
          {thread.runIds.length === 0 && (
            <Empty title={`Talk to ${name}`}>It remembers this thread. You can decide on its calls right here.</Empty>
          )}
          {thread.runIds.map((id) => (
            <Exchange key={id} id={id} onEnded={() => setEndedIds((before) => [...before, id])} />
          ))}
          <Composer isThreadBusy={thread.runIds.some((id) => !endedIds.includes(id))} onSend={send} />
        </section>
        <ToolList agent={agent} />
      </div>
    </>
  );
}
