import { Duration, Stack } from "aws-cdk-lib";
import type { IKey } from "aws-cdk-lib/aws-kms";
import { Queue, QueueEncryption } from "aws-cdk-lib/aws-sqs";
import { Construct } from "constructs";
import { queueSuffix } from "../src/aws/settings.ts";
import type { QueueName } from "../src/queue/queues.ts";

/** AWS's advice, which leaves room for throttled deliveries. After a crash the sweeper acts sooner. */
const VISIBILITY_IN_TIMEOUTS = 6;
/** Generous, because a throttled delivery counts though no code ran. */
const MAX_RECEIVE_COUNT = 10;

export interface HintQueueProps {
  runtimeName: string;
  name: QueueName;
  /** Of the function that it feeds. */
  timeout: Duration;
  encryptionKey: IKey | undefined;
}

/** Queues are named by rule, so that one variable finds them all: 20 URLs would fill Lambda's 4 KB of environment. */
export function queueUrlPrefix(scope: Construct, runtimeName: string): string {
  const { region, urlSuffix, account } = Stack.of(scope);
  return `https://sqs.${region}.${urlSuffix}/${account}/${runtimeName}-`;
}

export class HintQueue extends Construct {
  readonly queue: Queue;
  readonly deadLetters: Queue;

  constructor(scope: Construct, id: string, { runtimeName, name, timeout, encryptionKey }: HintQueueProps) {
    super(scope, id);
    const encrypted = {
      enforceSSL: true,
      encryption: encryptionKey ? QueueEncryption.KMS : QueueEncryption.SQS_MANAGED,
      encryptionMasterKey: encryptionKey,
    };
    // A dead letter keeps its first timestamp, so it needs the longer retention.
    this.deadLetters = new Queue(this, "DeadLetters", { ...encrypted, retentionPeriod: Duration.days(14) });
    this.queue = new Queue(this, "Queue", {
      ...encrypted,
      queueName: `${runtimeName}-${queueSuffix(name)}`,
      retentionPeriod: Duration.days(4),
      visibilityTimeout: Duration.seconds(VISIBILITY_IN_TIMEOUTS * timeout.toSeconds()),
      deadLetterQueue: { queue: this.deadLetters, maxReceiveCount: MAX_RECEIVE_COUNT },
    });
  }
}
