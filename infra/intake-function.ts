import type { Duration } from "aws-cdk-lib";
import type { Function as LambdaFunction } from "aws-cdk-lib/aws-lambda";
import type { IQueue } from "aws-cdk-lib/aws-sqs";
import type { Construct } from "constructs";
import { intakeEntry } from "./entries.ts";
import { capOf, FULL_DELIVERY, feed } from "./feed.ts";
import { grantRunRecords, grantSend } from "./grants.ts";
import { appEnvironment, createFunction, type Shared } from "./runtime-function.ts";

export function createIntakeFunction(
  scope: Construct,
  shared: Shared,
  timeout: Duration,
  queue: IQueue,
): LambdaFunction {
  const lambda = createFunction(scope, "Intake", shared, {
    source: intakeEntry(shared.entry),
    timeout,
    environment: appEnvironment(shared),
  });
  grantRunRecords(lambda, shared.table);
  // It puts back a job whose thread is busy, and answers one that it refuses.
  grantSend(lambda, [queue, shared.resultsQueue]);
  feed(lambda, "Queue-intake", queue, { batchSize: FULL_DELIVERY, maxConcurrency: capOf("bulk", shared.props) });
  return lambda;
}
