import type { SecretsManagerClient } from "@aws-sdk/client-secrets-manager";
import { LRUCache } from "lru-cache";
import type { Clock, Secrets } from "../engine/services.ts";
import { clientConfig } from "./clients.ts";

const FOUND_TTL_MS = 5 * 60_000;
/** Short, so that a secret works soon after someone has set it. */
const MISSING_TTL_MS = 5_000;

/** The secret `NAME` is `prefix + NAME` in Secrets Manager. */
export function awsSecrets(prefix: string, clock: Clock): Secrets {
  let client: SecretsManagerClient | undefined;

  async function fetchValue(name: string): Promise<string> {
    // Most invocations read no secret, and should not pay for this import at a cold start.
    const sdk = await import("@aws-sdk/client-secrets-manager");
    client ??= new sdk.SecretsManagerClient(clientConfig());
    try {
      const secret = await client.send(new sdk.GetSecretValueCommand({ SecretId: prefix + name }));
      return secret.SecretString ?? "";
    } catch (error) {
      if (error instanceof sdk.ResourceNotFoundException) return "";
      throw error;
    }
  }

  const cache = new LRUCache<string, string>({
    max: 1_000,
    ttl: FOUND_TTL_MS,
    ttlResolution: 0,
    perf: clock,
    async fetchMethod(name, _stale, { options }): Promise<string> {
      const value = await fetchValue(name);
      if (value === "") options.ttl = MISSING_TTL_MS;
      return value;
    },
  });

  return {
    read: async (name: string): Promise<string | undefined> => (await cache.fetch(name)) || undefined,
    howToSet: (name: string): string =>
      `Store it in Secrets Manager: aws secretsmanager create-secret --name ${prefix}${name} --secret-string VALUE`,
  };
}
