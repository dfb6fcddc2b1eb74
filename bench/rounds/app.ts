import { type Agent, defineAgent, defineApp, defineTool } from "doggedly";

const parameters = { type: "object", properties: { bytes: { type: "integer" } } } as const;

const write = defineTool({
  name: "write",
  description: "write",
  parameters,
  effect: "write",
  timeoutMs: 1_000,
  settleMs: 0,
  execute: async () => (await fetch(`${process.env.MODEL_URL}/bank`, { method: "POST" })).text(),
});

function agent(name: string, inline: boolean): Agent {
  const execute = ({ bytes = 0 }: { bytes?: number }): string => "x".repeat(bytes);
  return defineAgent({
    name,
    model: { protocol: "chat", name: "stub", baseUrl: process.env.MODEL_URL, apiKeySecret: "MODEL_KEY", stream: false },
    tools: [defineTool({ name: "read", description: "read", parameters, effect: "read", inline, execute }), write],
    limits: { maxRounds: 1_000 },
  });
}

export default defineApp({ agents: [agent("queued", false), agent("inline", true)] });
