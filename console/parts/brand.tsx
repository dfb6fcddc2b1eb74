import type { VNode } from "preact";

export function Brand(): VNode {
  return (
    <span class="brand">
      <img src="console.svg" alt="" width={24} height={24} />
      doggedly
    </span>
  );
}
