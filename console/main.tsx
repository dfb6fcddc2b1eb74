import { render, type VNode } from "preact";
import { useMemo } from "preact/hooks";
import { useStored } from "./data/use-stored.ts";
import { connect, SessionContext } from "./session.ts";
import { Shell } from "./shell.tsx";
import { SignIn } from "./sign-in.tsx";

function Console(): VNode {
  const [apiKey, setApiKey] = useStored("key", "");
  const [name, setName] = useStored("name", "");
  const client = useMemo(() => apiKey && connect(apiKey), [apiKey]);
  if (!client) return <SignIn name={name} onName={setName} onKey={setApiKey} />;

  function signOut(): void {
    sessionStorage.clear();
    location.reload();
  }

  return (
    <SessionContext.Provider value={{ client, name, actor: name.trim() || undefined, setName, signOut }}>
      <Shell />
    </SessionContext.Provider>
  );
}

render(<Console />, document.body);
