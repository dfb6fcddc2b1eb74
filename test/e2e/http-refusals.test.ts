import { DynamoDBClient, ScanCommand } from "@aws-sdk/client-dynamodb";
import { afterAll, beforeAll, expect, test } from "vitest";
import { defineAgent, defineApp, scriptedModel } from "../../src/index.ts";
import { type LocalSystem, startLocalSystem } from "../../src/local/system.ts";

const agent = "support";
const adminKey = "the-admin-key-of-this-test";
const good = { agent, input: "Hello" };
const huge = JSON.stringify({ agent, input: "語".repeat(350_000) });
let system: LocalSystem;
let dynamodb: DynamoDBClient;

beforeAll(async () => {
  const model = scriptedModel(() => "Hi.");
  const app = defineApp({ agents: [defineAgent({ name: agent, instructions: "Help.", model, tools: [] })] });
  system = await startLocalSystem({ app, adminKey });
  const credentials = { accessKeyId: "test", secretAccessKey: "test" };
  dynamodb = new DynamoDBClient({ endpoint: system.dynamodbUrl, region: "us-east-1", credentials });
});

afterAll(async () => {
  dynamodb.destroy();
  await system.close();
});

async function itemCount() {
  return (await dynamodb.send(new ScanCommand({ TableName: system.tableName, Select: "COUNT" }))).Count;
}

function send({ method = "POST", path = "/v1/runs", json = good, body = JSON.stringify(json), headers }) {
  return fetch(system.url + path, {
    method,
    body: method === "POST" ? body : undefined,
    duplex: "half",
    headers: {
      authorization: `Bearer ${adminKey}`,
      "content-type": "application/json",
      "idempotency-key": "used-by-every-request",
      ...headers,
    },
  });
}

const get = (path, headers) => ({ method: "GET", path, headers });
const nested = `{"agent":"${agent}","input":"a","context":${'{"a":'.repeat(50_000)}1${"}".repeat(50_001)}`;

test.for([
  ["malformed JSON", { body: '{"agent": ' }, 400, /JSON/],
  ["no body", { body: "" }, 400, /agent.*missing/],
  ["an array", { json: [good] }, 400, /object/],
  ["null", { json: null }, 400, /object/],
  ["context nested 50,000 deep", { body: nested }, 400, /deep|nest/],
  ["an unknown agent", { json: { ...good, agent: "suport" } }, 404, /suport/],
  ["an agent named like a built-in", { json: { ...good, agent: "constructor" } }, 404, /constructor/],
  ["an unknown field", { json: { ...good, thread_id: "t" } }, 400, /thread_id/],
  ["no input", { json: { agent } }, 400, /input/],
  ["input that is not text", { json: { agent, input: 7 } }, 400, /input/],
  ["context that is not an object", { json: { ...good, context: [] } }, 400, /context/],
  ["a wait that is no number", { path: "/v1/runs?wait=soon" }, 400, /wait/],
  ["a wrong key", { headers: { authorization: "Bearer wrong" } }, 401, /key/i],
  ["no key", { headers: { authorization: "" } }, 401, /key/i],
  ["a list with a wrong key", get("/v1/runs", { authorization: "Bearer wrong" }), 401, /key/i],
  ["a body over 1 MiB in bytes but not in characters", { body: huge }, 413, /1 MiB/],
  ["a body over 1 MiB of undeclared length", { body: new Blob([huge]).stream() }, 413, /1 MiB/],
  ["an unknown run", get("/v1/runs/nope"), 404, /run/i],
  ["an unknown route", get("/v1/rnus"), 404, /rnus/],
  ["an unknown status", get("/v1/runs?status=done"), 400, /status/],
  ["a made-up cursor", get("/v1/runs?cursor=abc"), 400, /cursor/],
])("%s is refused with its cause, and stores nothing", async ([, request, status, cause]) => {
  const before = await itemCount();
  const response = await send(request);
  expect(await response.json()).toMatchObject({
    status,
    code: expect.any(String),
    detail: expect.stringMatching(cause),
  });
  expect(response.status).toBe(status);
  expect(response.headers.get("content-type")).toContain("application/problem+json");
  expect(await itemCount()).toBe(before);
});

test("the refusals have not used up their Idempotency-Key, and what is accepted is stored", async () => {
  const before = await itemCount();
  expect((await send({ path: "/v1/runs?wait=25" })).status).toBe(201);
  expect(await itemCount()).toBeGreaterThan(before);
});
