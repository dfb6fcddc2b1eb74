import type { VNode } from "preact";
import { useRef } from "preact/hooks";

/** A button for what cannot be undone. */
export function Confirm({ label, warning, onConfirm }: { label: string; warning: string; onConfirm(): void }): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  function confirm(): void {
    dialog.current?.close();
    onConfirm();
  }
  return (
    <>
      <button type="button" onClick={() => dialog.current?.showModal()}>
        {label}
      </button>
      <dialog ref={dialog} class="card padded" aria-label={label}>
        <div class="stack">
          <h2>{label}?</h2>
          <p>{warning}</p>
          <div class="row">
            <button type="button" onClick={() => dialog.current?.close()}>
              Go back
            </button>
            <button type="button" class="danger" onClick={confirm}>
              {label}
            </button>
          </div>
        </div>
      </dialog>
    </>
  );
}
