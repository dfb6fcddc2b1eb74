import { EventSourceMapping, type Function as LambdaFunction } from "aws-cdk-lib/aws-lambda";
import type { IQueue } from "aws-cdk-lib/aws-sqs";
import { grantConsume } from "./grants.ts";
import type { AgentRuntimeProps, ConsumerOptions } from "./props.ts";

const DEFAULT_MAX_CONCURRENCY = 25;

/** The most messages that Lambda hands over without a window, which would hold up a quiet queue. */
export const FULL_DELIVERY = 10;

export function capOf(traffic: "interactive" | "bulk", runtime: AgentRuntimeProps, own: ConsumerOptions = {}): number {
  const interactive = own.maxConcurrency ?? runtime.maxConcurrency ?? DEFAULT_MAX_CONCURRENCY;
  return traffic === "bulk" ? (own.bulkConcurrency ?? runtime.bulkConcurrency ?? interactive) : interactive;
}

export function feed(
  lambda: LambdaFunction,
  id: string,
  queue: IQueue,
  pace: { batchSize: number; maxConcurrency: number },
): void {
  grantConsume(lambda, queue);
  new EventSourceMapping(lambda, id, {
    target: lambda,
    eventSourceArn: queue.queueArn,
    reportBatchItemFailures: true,
    ...pace,
  });
}
