import { expect, it } from "vitest";
import { dynamoClient } from "../../src/aws/clients.ts";
import { dynamoTable } from "../../src/store/dynamo-table.ts";
import { tableContract } from "./contract.ts";
import { embedded } from "./embedded.ts";
import { stubServer } from "./stub-server.ts";

tableContract(async () => (await embedded()).table);

const key = { pk: "p", sk: "a" };
const range = { partition: "p", from: "a", to: "z" };

it("asks for consistent reads, which an emulator gives anyway", async () => {
  const { url, requests } = await stubServer<{ ConsistentRead?: boolean }>(() => ({}));
  const table = dynamoTable(dynamoClient({ endpoint: url }), "table");
  await table.get(key);
  await table.query(range);
  await table.queryIndex("due", range);
  expect(requests.map(({ ConsistentRead }) => ConsistentRead)).toEqual([true, true, undefined]);
});

it("reads on past an empty page", async () => {
  const stored = { pk: { S: "p" }, sk: { S: "a" } };
  const { url } = await stubServer<{ ExclusiveStartKey?: object }>(({ ExclusiveStartKey }) =>
    ExclusiveStartKey ? { Items: [stored] } : { Items: [], LastEvaluatedKey: stored },
  );
  expect(await dynamoTable(dynamoClient({ endpoint: url }), "table").query(range)).toEqual([key]);
});

it.each(["headers", "body"])("gives up on a server that stalls before its %s", async (stall) => {
  const { url } = await stubServer((_, response) => {
    if (stall === "body") response.write("{");
    return undefined;
  });
  const table = dynamoTable(dynamoClient({ endpoint: url, timeoutMs: 100 }), "table");
  await expect(table.get(key)).rejects.toMatchObject({ name: "TimeoutError" });
});
