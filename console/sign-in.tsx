import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { useAction } from "./data/use-action.ts";
import { Brand } from "./parts/brand.tsx";
import { Form } from "./parts/form.tsx";
import { connect } from "./session.ts";

interface Props {
  name: string;
  onName(name: string): void;
  onKey(apiKey: string): void;
}

export function SignIn({ name, onName, onKey }: Props): VNode {
  const [apiKey, setApiKey] = useState("");
  const { act, isBusy, error } = useAction();

  async function signIn(): Promise<void> {
    await connect(apiKey).agents.list();
    onKey(apiKey);
  }

  return (
    <main class="sign-in">
      <Brand />
      <div class="card padded">
        <Form onSubmit={() => act(signIn)}>
          <h1>Sign in</h1>
          <label>
            API key
            <input
              type="password"
              required
              autocomplete="off"
              value={apiKey}
              onInput={(event) => setApiKey(event.currentTarget.value)}
            />
            <small>
              <code>doggedly dev</code> prints one. It is kept until this tab closes.
            </small>
          </label>
          <label>
            Your name
            <input autocomplete="name" value={name} onInput={(event) => onName(event.currentTarget.value)} />
            <small>Optional. The audit trail records it with your decisions.</small>
          </label>
          {error && (
            <p class="notice bad" role="alert">
              {error.message}
            </p>
          )}
          <button type="submit" class="primary" aria-disabled={isBusy}>
            Sign in
          </button>
        </Form>
      </div>
    </main>
  );
}
