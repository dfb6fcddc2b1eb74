import type { App } from "../src/app/types.ts";
import { lambdaAppServices } from "../src/aws/lambda-services.ts";
import { type SqsHandler, sqsHandler } from "../src/aws/sqs-handler.ts";
import { createIntake } from "../src/batch/intake.ts";

export function intakeFunction(app: App): SqsHandler {
  const services = lambdaAppServices(app);
  return sqsHandler(createIntake(services), services);
}
