import { CreateTableCommand, waitUntilTableExists } from "@aws-sdk/client-dynamodb";
import { expect, it, onTestFinished } from "vitest";
import { tableLedger } from "../../examples/support/table-ledger.ts";
import { dynamoClient } from "../../src/aws/clients.ts";
import { startEmbeddedServers } from "../../src/local/embedded-servers.ts";

it("lets one refund an order stand, when two race", async () => {
  const servers = await startEmbeddedServers({});
  onTestFinished(servers.close);
  const client = dynamoClient({ endpoint: servers.dynamodbUrl });
  await client.send(
    new CreateTableCommand({
      TableName: "ledger",
      BillingMode: "PAY_PER_REQUEST",
      KeySchema: [{ AttributeName: "orderId", KeyType: "HASH" }],
      AttributeDefinitions: [{ AttributeName: "orderId", AttributeType: "S" }],
    }),
  );
  await waitUntilTableExists({ client, minDelay: 0.05, maxDelay: 0.05, maxWaitTime: 60 }, { TableName: "ledger" });

  const ledger = tableLedger("ledger", client);
  expect(await ledger.find("SP-1")).toBeUndefined();
  const refunds = [100, 200].map((cents) => ({ refundId: `r${cents}`, orderId: "SP-1", cents }));
  const answers = await Promise.all(refunds.map(ledger.add));
  const standing = await ledger.find("SP-1");
  expect(refunds).toContainEqual(standing);
  expect(answers).toEqual([standing, standing]);
});
