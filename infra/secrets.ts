import type { Function as LambdaFunction } from "aws-cdk-lib/aws-lambda";
import type { ISecret } from "aws-cdk-lib/aws-secretsmanager";
import { grantSecret, grantSecretNamed } from "./grants.ts";
import type { Shared } from "./runtime-function.ts";

/** Secrets Manager can misread an ARN that lacks its suffix, so a secret imported by name goes by name. */
export function secretIdOf(secret: ISecret): string {
  return secret.secretFullArn ?? secret.secretName;
}

/** Lets a function read these secrets of the app, and tells it where to find those that are not under the prefix. */
export function provideSecrets(
  lambda: LambdaFunction,
  { props, secretPrefix }: Shared,
  names: readonly string[],
): void {
  const existing = new Map(Object.entries(props.secrets ?? {}).filter(([name]) => names.includes(name)));
  for (const secret of existing.values()) grantSecret(lambda, secret);
  for (const name of names) if (!existing.has(name)) grantSecretNamed(lambda, secretPrefix + name);
  if (existing.size === 0) return;
  const ids = [...existing].map(([name, secret]) => [name, secretIdOf(secret)]);
  lambda.addEnvironment("DOGGEDLY_SECRET_IDS", lambda.stack.toJsonString(Object.fromEntries(ids)));
}
