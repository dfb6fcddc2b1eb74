import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startModelServer } from "../support/model-server.ts";
import { cfnLint, sealedEnvironment, synth } from "./programs.ts";

/** Harmless, and the CDK's own doing: a function depends on its role's whole construct, to wait for the policy. */
const ROLE_NAMED_TWICE = /^W3005 .*\/Properties\/Role'$/;

let scratch: string;
let env: Record<string, string>;
let noAws: Awaited<ReturnType<typeof startModelServer>>;

beforeAll(async () => {
  scratch = await mkdtemp(join(tmpdir(), "doggedly-lint-"));
  // Even at synth the CLI asks AWS whose keys it has. Any server of ours that answers 404 will do.
  noAws = await startModelServer(() => ({}));
  env = sealedEnvironment(scratch, new URL(noAws.baseUrl).origin);
});

afterAll(async () => {
  await noAws.close();
  await rm(scratch, { recursive: true, force: true });
});

test.each([
  ["the sandbox as users deploy it", [], "AWS::Lambda::Url"],
  ["a stack with every prop", ["--app", "npx tsx test/deploy/every-prop-app.ts"], "AWS::ApiGatewayV2::Api"],
])("cfn-lint finds nothing in %s", async (_name, args, door) => {
  const template = await synth(await mkdtemp(join(scratch, "out-")), args, env);
  expect(await readFile(template, "utf8")).toContain(door);
  const findings = await cfnLint(template, env);
  expect(findings.filter((finding) => !ROLE_NAMED_TWICE.test(finding))).toEqual([]);
});

test("cfn-lint does find a misspelt property", async () => {
  const template = join(scratch, "misspelt.json");
  await writeFile(template, JSON.stringify({ Resources: { Q: { Type: "AWS::SQS::Queue", Properties: { Fifo: 1 } } } }));
  expect(await cfnLint(template, env)).toEqual([expect.stringContaining("E3002")]);
});
