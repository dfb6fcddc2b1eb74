import { createClient } from "../../src/client/index.ts";
import { defineAgent, defineApp, defineTool, scriptedModel } from "../../src/index.ts";
import { deltaChunk, eventStream, startModelServer } from "../support/model-server.ts";
import { startTestSystem } from "../support/system.ts";

export const MARKUP = '<script>document.title="ran"</script><img src=x onerror="alert(1)">';

/** A system with a `clerk` that calls the tool named by its input, and a `talker` that stops mid-sentence until released. */
export async function startDesk() {
  const executed = [];
  const gate = { release: () => {} };
  const tool = (name, options) =>
    defineTool({
      name,
      description: `The ${name} tool.`,
      parameters: {
        type: "object",
        properties: { cents: { type: "integer", minimum: 1 }, note: { type: "string" } },
        required: ["cents"],
      },
      effect: "write",
      ...options,
    });
  const tools = [
    tool("refund", { approval: true, execute: (args) => executed.push(args) }),
    tool("wire", { settleMs: 100, execute: (args) => Promise.reject(new Error(`Hung up, ${executed.push(args)}`)) }),
    tool("fetch_page", { effect: "read", execute: () => ({ [MARKUP]: MARKUP }) }),
  ];
  const script = ({ input, results }) =>
    results[0]
      ? `Told: ${results[0].text}`
      : { calls: [{ tool: input.split(" ")[0], arguments: { note: "a\r\nb", cents: 9900 } }] };

  async function* halves() {
    const released = new Promise((resolve) => Object.assign(gate, { release: resolve }));
    yield eventStream([deltaChunk({ role: "assistant", content: "First half," })]).body;
    await released;
    yield eventStream([deltaChunk({ content: " second half." }), deltaChunk({}, "stop"), "[DONE]"]).body;
  }
  const model = await startModelServer(() => ({ ...eventStream([]), body: halves() }));

  const agents = [
    defineAgent({ name: "clerk", instructions: "Help.", model: scriptedModel(script), tools }),
    defineAgent({
      name: "talker",
      instructions: "Talk.",
      model: { protocol: "chat", name: "stub", baseUrl: model.baseUrl },
      tools: [],
    }),
  ];
  const system = await startTestSystem(defineApp({ agents }), { secrets: { OPENAI_API_KEY: "test" } });
  const client = createClient({ url: system.url, apiKey: system.adminKey });
  return { ...system, client, executed, gate, model, close: () => Promise.all([system.close(), model.close()]) };
}
