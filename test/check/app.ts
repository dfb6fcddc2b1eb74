import { defineAgent, defineApp, defineTool } from "doggedly";

const data = defineTool({
  name: "data",
  description: "fetches data",
  parameters: { type: "object", properties: { "id\u001b[2J": { type: "string" } } },
  effect: "read",
  execute: () => "",
});
const model = { protocol: process.env.PROTOCOL, name: "m" };

export default defineApp({ agents: [defineAgent({ name: "shop", model, tools: [data] })] });
