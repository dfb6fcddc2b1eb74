import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { useAction } from "../data/use-action.ts";
import { ErrorNotice } from "../parts/states.tsx";

export function Composer({
  isThreadBusy,
  onSend,
}: {
  isThreadBusy: boolean;
  onSend(input: string): Promise<void>;
}): VNode {
  const [input, setInput] = useState("");
  const { act, isBusy, error } = useAction();
  const canSend = !isThreadBusy && !isBusy && input.trim() !== "";

  function send(event: Event): void {
    event.preventDefault();
    if (canSend) act(() => onSend(input).then(() => setInput("")));
  }

  return (
    <>
      <ErrorNotice error={error} />
      <form class="composer" onSubmit={send}>
        <textarea
          aria-label="Message"
          placeholder="Write a message. Enter sends it."
          rows={2}
          value={input}
          readOnly={isBusy}
          onInput={(event) => setInput(event.currentTarget.value)}
          onKeyDown={(event) => event.key === "Enter" && !event.shiftKey && !event.isComposing && send(event)}
        />
        <button type="submit" class="primary" aria-disabled={!canSend}>
          Send
        </button>
      </form>
    </>
  );
}
