import type { App } from "../src/app/types.ts";
import { lambdaAppServices } from "../src/aws/lambda-services.ts";
import { type SqsHandler, sqsHandler } from "../src/aws/sqs-handler.ts";
import { createLoop } from "../src/engine/loop.ts";
import type { AskModel } from "../src/models/model.ts";

export function loopFunction(app: App, askModel: AskModel): SqsHandler {
  const services = { ...lambdaAppServices(app), askModel };
  return sqsHandler(createLoop(services), services);
}
