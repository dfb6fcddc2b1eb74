import { expect, it } from "vitest";
import { sqsClient } from "../../src/aws/clients.ts";
import { sqsQueues } from "../../src/queue/sqs-queues.ts";
import { message, queuesContract } from "./contract.ts";
import { embedded } from "./embedded.ts";
import { stubServer } from "./stub-server.ts";

queuesContract(() => embedded());

type Batch = { Entries: { Id: string; MessageBody: string }[] };

/** An SQS that answers 200 and refuses the message "b", the first `times` times. */
async function refusing(times: number, SenderFault = false) {
  const { url, requests } = await stubServer<Batch>(({ Entries }): object => ({
    Successful: [],
    Failed: Entries.filter(({ MessageBody }) => MessageBody === "b" && requests.length <= times).map(({ Id }) => ({
      Id,
      SenderFault,
      Code: "Refused",
    })),
  }));
  const queues = sqsQueues(sqsClient({ endpoint: url }), () => "http://127.0.0.1/0/queue");
  return { sent: queues.send([message("a"), message("b", { group: "acme", delaySeconds: 7 })]), requests };
}

it("resends only the entries that failed, with their group and delay", async () => {
  const { sent, requests } = await refusing(1);
  await sent;
  expect(requests).toHaveLength(2);
  expect(requests[1]?.Entries).toEqual([{ Id: "1", MessageBody: "b", MessageGroupId: "acme", DelaySeconds: 7 }]);
});

it("throws when an entry keeps failing", async () => {
  await expect((await refusing(Infinity)).sent).rejects.toThrow("loop queue: Refused");
});

it("does not resend an entry that can never pass", async () => {
  const { sent, requests } = await refusing(1, true);
  await expect(sent).rejects.toThrow("Refused");
  expect(requests).toHaveLength(1);
});
