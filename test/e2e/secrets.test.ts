import { describe } from "vitest";
import { ToolError } from "../../src/index.ts";
import { crash, scriptedCases } from "./scripted-cases.ts";

const BANK_KEY = "bank/key+of the tests";
const scenario = scriptedCases({}, { secrets: { BANK_KEY, MAIL_KEY: "mail-key" } });
const secrets = ["BANK_KEY"];
const forms = (key) => [key, encodeURIComponent(key), btoa(key)];
const leak = async (ctx) => `Sent ${forms(await ctx.secret("BANK_KEY")).join(" and ")}`;
const once = { effect: "read", maxAttempts: 1 };

const leaks = {
  "a result": { execute: async (_args, ctx) => ({ request: await leak(ctx) }) },
  "a log line": { execute: async (_args, ctx) => ctx.log.warn(await leak(ctx), { deep: [await leak(ctx)] }) },
  "a ToolError": { execute: async (_args, ctx) => Promise.reject(new ToolError("declined", await leak(ctx))) },
  "an exception": { ...once, execute: async (_args, ctx) => Promise.reject(new Error(await leak(ctx))) },
  "a refusal by check": { check: async (_args, ctx) => Promise.reject(new ToolError("no", await leak(ctx))) },
  "what reconcile found": {
    execute: crash,
    reconcile: async (_args, ctx) => ({ happened: true, result: await leak(ctx) }),
  },
};

describe.concurrent("secrets", () => {
  for (const [place, setup] of Object.entries(leaks)) {
    scenario(`a secret in ${place} reaches no model, caller or log`, { secrets, ...setup }, async (t) => {
      const run = await t.run();
      const everything = JSON.stringify([t.shown(), run, await t.client.runs.audit(run.id), t.logsOf(run)]);
      t.expect(everything).toContain("Sent [masked]");
      for (const form of forms(BANK_KEY)) t.expect(everything).not.toContain(form);
    });
  }

  const readBoth = async (_args, { secret }) => [
    (await secret("BANK_KEY")) === BANK_KEY,
    await secret("MAIL_KEY").catch(String),
  ];
  scenario("a tool reads the secrets that it declares, and no other", { secrets, execute: readBoth }, async (t) => {
    t.expect((await t.run()).calls[0].result).toEqual([
      true,
      t.expect.stringContaining("MAIL_KEY is not among those declared"),
    ]);
  });

  scenario("a missing secret is named before the write starts", { secrets: ["UNSET_KEY"] }, async (t) => {
    const error = { code: "unavailable", message: t.expect.stringMatching(/UNSET_KEY is not set.*environment/) };
    t.expect((await t.run()).calls).toMatchObject([{ attempts: 0, error }]);
    t.expect(t.executed).toEqual([]);
  });

  scenario(
    "an exception reaches the model only as a reference into the logs",
    { ...once, execute: crash },
    async (t) => {
      const run = await t.run();
      const { fields } = t.logsOf(run).find(({ message }) => message === "call.threw");
      t.expect(fields.thrown).toContain("The connection was reset");
      t.expect(t.shown()[0]).toContain(fields.reference);
      t.expect(JSON.stringify([t.shown(), run])).not.toContain("reset");
    },
  );

  const message = "Refused by 10.0.3.7 for Bearer abcdef0123456789abcdef\n    at charge (/srv/bank.js:1:2)";
  scenario(
    "an error loses tokens, private addresses and stack frames",
    { execute: () => Promise.reject(new ToolError("declined", message)) },
    async (t) => {
      const seen = JSON.stringify([await t.run(), t.shown()]);
      t.expect(seen).toContain("Refused by");
      t.expect(seen).not.toMatch(/10\.0\.3\.7|abcdef0123456789|bank\.js/);
    },
  );
});
