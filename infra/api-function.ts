import { Duration } from "aws-cdk-lib";
import type { Function as LambdaFunction } from "aws-cdk-lib/aws-lambda";
import type { ISecret } from "aws-cdk-lib/aws-secretsmanager";
import type { Construct } from "constructs";
import { apiEntry } from "./entries.ts";
import { grantAllRecords, grantIndex, grantSecret } from "./grants.ts";
import { FrontDoor } from "./props.ts";
import { appEnvironment, createFunction, type Shared } from "./runtime-function.ts";
import { secretIdOf } from "./secrets.ts";

/** Both outlast `?wait=25`. API Gateway gives up after 30 s, and sends nothing of a reply until it has ended. */
const TIMING: Record<FrontDoor, { timeoutSeconds: number; holdSeconds: number }> = {
  [FrontDoor.FUNCTION_URL]: { timeoutSeconds: 60, holdSeconds: 50 },
  [FrontDoor.HTTP_API]: { timeoutSeconds: 29, holdSeconds: 1 },
};

export function createApiFunction(scope: Construct, shared: Shared, adminKey: ISecret): LambdaFunction {
  const door = shared.props.frontDoor ?? FrontDoor.FUNCTION_URL;
  const { timeoutSeconds, holdSeconds } = TIMING[door];
  const lambda = createFunction(scope, "Api", shared, {
    source: apiEntry(shared.entry, door),
    timeout: Duration.seconds(timeoutSeconds),
    environment: {
      ...appEnvironment(shared),
      DOGGEDLY_ADMIN_SECRET: secretIdOf(adminKey),
      DOGGEDLY_MAX_HOLD_SECONDS: String(holdSeconds),
    },
  });
  grantAllRecords(lambda, shared.table);
  grantIndex(lambda, shared.table, "list");
  grantSecret(lambda, adminKey);
  return lambda;
}
