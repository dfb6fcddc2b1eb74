import { lambdaServices } from "../src/aws/lambda-services.ts";
import { sweep } from "../src/engine/sweeper.ts";

/** Loads nothing of the user's app, so that it still runs when the app cannot. */
export function sweeperFunction(): () => Promise<void> {
  const services = lambdaServices();
  return () => sweep(services);
}
