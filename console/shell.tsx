import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { BatchList } from "./batches/batch-list.tsx";
import { BatchPage } from "./batches/batch-page.tsx";
import { AgentsContext } from "./data/agents.ts";
import { useLoad } from "./data/use-load.ts";
import { inWords } from "./format.ts";
import { Inbox } from "./inbox/inbox.tsx";
import { useWaiting } from "./inbox/use-waiting.ts";
import { Brand } from "./parts/brand.tsx";
import { Empty, ErrorNotice } from "./parts/states.tsx";
import { Playground } from "./playground/playground.tsx";
import { useRoute } from "./route.ts";
import { RunList } from "./runs/run-list.tsx";
import { RunPage } from "./runs/run-page.tsx";
import { useSession } from "./session.ts";

const SECTIONS = ["inbox", "runs", "playground", "batches"];

export function Shell(): VNode {
  const { client, name, setName, signOut } = useSession();
  const { path, query } = useRoute();
  const [section = "inbox", id, callId] = path;
  const agents = useLoad((signal) => client.agents.list({ signal }), []);
  const waiting = useWaiting(section === "inbox");
  const waitingCount = waiting.calls.length ? `${waiting.calls.length}${waiting.value?.hasMore ? "+" : ""}` : "";
  const main = useRef<HTMLElement>(null);

  useEffect(() => {
    document.title = `${waitingCount && `(${waitingCount}) `}${inWords(section)} · doggedly`;
  }, [section, waitingCount]);
  useEffect(() => {
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [section, id]);

  function view(): VNode {
    if (section === "inbox")
      return <Inbox waiting={waiting} chosen={id && callId ? { runId: id, callId } : undefined} />;
    if (section === "runs") return id ? <RunPage key={id} id={id} /> : <RunList query={query} />;
    if (section === "batches") return id ? <BatchPage key={id} id={id} /> : <BatchList />;
    if (section === "playground") return <Playground />;
    return <Empty title="There is no such page">Choose a section above.</Empty>;
  }

  return (
    <AgentsContext.Provider value={agents.value}>
      <header class="top">
        <Brand />
        <nav aria-label="Sections">
          {SECTIONS.map((each) => (
            <a key={each} href={`#/${each}`} aria-current={each === section ? "page" : undefined}>
              {inWords(each)}
              {each === "inbox" && waitingCount && <span class="count">{waitingCount}</span>}
            </a>
          ))}
        </nav>
        <input
          aria-label="Your name, for the audit trail"
          title="Your name, for the audit trail"
          placeholder="Your name"
          value={name}
          onInput={(event) => setName(event.currentTarget.value)}
        />
        <button type="button" class="quiet" onClick={signOut}>
          Sign out
        </button>
      </header>
      <main ref={main} tabIndex={-1} class="page stack">
        <ErrorNotice error={agents.error} onRetry={agents.reload} />
        {view()}
      </main>
    </AgentsContext.Provider>
  );
}
