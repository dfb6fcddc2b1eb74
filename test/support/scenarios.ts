import { afterAll, beforeAll, test } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { defineAgent, defineApp, defineTool } from "../../src/index.ts";
import { startModelServer } from "./model-server.ts";
import { startTestSystem, type TestSystem } from "./system.ts";

export const MODEL_KEY = "model-key-of-the-scenarios";

export const call = (name, args = {}, id = undefined) => ({ id, name, arguments: args });
export const calls = (...list) => ({ calls: list });
export const refusal = (status, message, headers = {}) => ({ status, headers, body: { error: { message } } });

/** `opened` resolves to what `open` is given, which `open` also returns. */
export function latch() {
  let resolve: (value: unknown) => void;
  const opened = new Promise((given) => {
    resolve = given;
  });
  function open(value) {
    resolve(value);
    return value;
  }
  return { opened, open };
}

/** One system and one model server for a whole file. Each scenario is a test with an agent of its own. */
export function scenarios() {
  const staged = new Map();
  let modelServer: Awaited<ReturnType<typeof startModelServer>>;
  let system: TestSystem;

  beforeAll(async () => {
    modelServer = await startModelServer((request) => {
      const { replies, requests } = staged.get(request.model);
      const position = requests.push(request) - 1;
      const reply = Array.isArray(replies) ? replies[position] : replies;
      return Promise.resolve(typeof reply === "function" ? reply(request) : reply).then((given) =>
        typeof given === "string" ? { text: given } : given,
      );
    });
    const agents = [...staged].map(([name, { tools = [], model, limits = {}, executed }]) =>
      defineAgent({
        name,
        instructions: "Help.",
        model: { protocol: "chat", name, baseUrl: modelServer.baseUrl, ...model },
        tools: tools.map((tool) => recordingTool(tool, executed)),
        limits,
      }),
    );
    system = await startTestSystem(defineApp({ agents }), { secrets: { OPENAI_API_KEY: MODEL_KEY } });
  });

  afterAll(async () => {
    await system?.close();
    await modelServer?.close();
  });

  /** `setup.replies` answers the model's requests: a list, one for each in turn, or one function for all. */
  function scenario(title, setup, check) {
    const agent = `agent${staged.size}`;
    const [requests, executed] = [[], []];
    staged.set(agent, { ...setup, requests, executed });
    test(title, ({ expect }) =>
      check({
        agent,
        expect,
        requests,
        executed,
        request: system.request,
        client: createClient({ url: system.url, apiKey: system.adminKey }),
        run: (body) => system.run({ agent, input: "Go", ...body }),
        /** The tool results in the model's latest request. */
        shown: () => requests.at(-1).messages.filter(({ role }) => role === "tool"),
      }),
    );
  }

  return { scenario };
}

function recordingTool(tool, executed) {
  return defineTool({
    description: "Does what the scenario needs.",
    parameters: { type: "object" },
    ...tool,
    execute(args, ctx) {
      executed.push({ tool: tool.name, args, ctx });
      return tool.execute(args, ctx);
    },
  });
}
