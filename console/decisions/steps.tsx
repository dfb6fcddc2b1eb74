import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Form } from "../parts/form.tsx";

export interface Step {
  label: string;
  /** Without them, one press decides. */
  fields?: ComponentChildren;
  submitLabel?: string;
  tone: "primary" | "danger";
  decide(): void;
}

/** A row of buttons, each of which may open a form in the row's place. */
export function Steps({ steps, isBusy }: { steps: Step[]; isBusy: boolean }): VNode {
  const [chosen, setChosen] = useState<{ label?: string; isOpen: boolean }>({ isOpen: false });
  const opener = useRef<HTMLButtonElement>(null);
  useLayoutEffect(() => opener.current?.focus(), [chosen]);
  const open = chosen.isOpen && steps.find(({ label }) => label === chosen.label);
  const close = (): void => setChosen({ ...chosen, isOpen: false });

  if (open) {
    return (
      <Form onSubmit={open.decide} onCancel={close}>
        {open.fields}
        <div class="row">
          <button type="submit" class={open.tone} aria-disabled={isBusy}>
            {open.submitLabel}
          </button>
          <button type="button" class="quiet" onClick={close}>
            Back
          </button>
        </div>
      </Form>
    );
  }
  return (
    <div class="row">
      {steps.map(({ label, fields, tone, decide }) => (
        <button
          key={label}
          type="button"
          ref={label === chosen.label ? opener : undefined}
          class={fields ? undefined : tone}
          aria-disabled={isBusy}
          onClick={fields ? () => setChosen({ label, isOpen: true }) : decide}
        >
          {label}
        </button>
      ))}
    </div>
  );
}
