import { defineAgent, defineApp, defineTool } from "../../../src/index.ts";

const refund = defineTool({
  name: "refund_order",
  description: "Refunds an order.",
  parameters: { type: "object" },
  effect: "write",
  aproval: true,
  execute: () => "refunded",
});

export default defineApp({ agents: [defineAgent({ name: "support", instructions: "Help.", tools: [refund] })] });
