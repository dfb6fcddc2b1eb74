import { Duration } from "aws-cdk-lib";
import { Rule, Schedule } from "aws-cdk-lib/aws-events";
import { LambdaFunction as LambdaTarget } from "aws-cdk-lib/aws-events-targets";
import type { Function as LambdaFunction } from "aws-cdk-lib/aws-lambda";
import type { Construct } from "constructs";
import { sweeperEntry } from "./entries.ts";
import { grantIndex, grantRunRecords } from "./grants.ts";
import { createFunction, type Shared } from "./runtime-function.ts";

const PERIOD = Duration.minutes(1);

export function createSweeperFunction(scope: Construct, shared: Shared): LambdaFunction {
  const lambda = createFunction(scope, "Sweeper", shared, { source: sweeperEntry(), timeout: PERIOD });
  grantRunRecords(lambda, shared.table);
  grantIndex(lambda, shared.table, "due");
  // The next sweep is the retry. Queued ones would all start together after an outage.
  lambda.configureAsyncInvoke({ retryAttempts: 0, maxEventAge: PERIOD });
  new Rule(scope, "SweepSchedule", { schedule: Schedule.rate(PERIOD), targets: [new LambdaTarget(lambda)] });
  return lambda;
}
