import { Validations } from "aws-cdk-lib";
import type { IConstruct } from "constructs";

/** Answers a rule of cdk-nag's AwsSolutions pack where the choice is made, so that users who run it need not. */
export function acknowledge(scope: IConstruct, rule: string, reason: string): void {
  Validations.of(scope).acknowledge({ id: `AwsSolutions-${rule}`, reason });
}
