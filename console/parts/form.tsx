import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

interface Props {
  onSubmit(): void;
  /** For Escape. */
  onCancel?(): void;
  children: ComponentChildren;
}

/** Takes the focus when it appears, since the button that opened it is gone. */
export function Form({ onSubmit, onCancel, children }: Props): VNode {
  const form = useRef<HTMLFormElement>(null);
  useLayoutEffect(() => form.current?.querySelector<HTMLElement>("input, textarea, select, button")?.focus(), []);
  return (
    <form
      ref={form}
      class="stack"
      onSubmit={(event) => {
        event.preventDefault();
        onSubmit();
      }}
      onKeyDown={(event) => event.key === "Escape" && onCancel?.()}
    >
      {children}
    </form>
  );
}
