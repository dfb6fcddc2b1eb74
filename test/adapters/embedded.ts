import { DeleteMessageCommand, ReceiveMessageCommand } from "@aws-sdk/client-sqs";
import { onTestFinished } from "vitest";
import { dynamoClient, sqsClient } from "../../src/aws/clients.ts";
import { startEmbeddedServers } from "../../src/local/embedded-servers.ts";
import { ensureQueue, ensureTable } from "../../src/local/provision.ts";
import type { QueueName } from "../../src/queue/queues.ts";
import { sqsQueues } from "../../src/queue/sqs-queues.ts";
import { dynamoTable } from "../../src/store/dynamo-table.ts";

/** Embedded servers with the table and both queues, for one test. */
export async function embedded(dataDir?: string) {
  const servers = await startEmbeddedServers({ dataDir });
  const dynamodb = dynamoClient({ endpoint: servers.dynamodbUrl });
  const sqs = sqsClient({ endpoint: servers.sqsUrl });
  onTestFinished(servers.close);
  await ensureTable(dynamodb, "doggedly");
  const loop = await ensureQueue(sqs, "loop");
  const worker = await ensureQueue(sqs, "worker:default");
  const urlOf = (queue: QueueName) => (queue === "loop" ? loop : worker).url;

  async function takeFrom(QueueUrl: string): Promise<string[]> {
    const { Messages } = await sqs.send(new ReceiveMessageCommand({ QueueUrl, MaxNumberOfMessages: 10 }));
    if (!Messages?.length) return [];
    for (const { ReceiptHandle } of Messages) await sqs.send(new DeleteMessageCommand({ QueueUrl, ReceiptHandle }));
    return [...Messages.map(({ Body }) => Body ?? ""), ...(await takeFrom(QueueUrl))];
  }

  return {
    ...servers,
    sqs,
    loop,
    worker,
    table: dynamoTable(dynamodb, "doggedly"),
    queues: sqsQueues(sqs, urlOf),
    takeFrom,
    take: (queue: QueueName) => takeFrom(urlOf(queue)),
  };
}
