import { DynamoDBClient } from "@aws-sdk/client-dynamodb";
import { SQSClient } from "@aws-sdk/client-sqs";

const REQUEST_TIMEOUT_MS = 5_000;

export interface ClientOptions {
  /** An emulator's address. It gets dummy credentials, never the user's own. */
  endpoint?: string;
  /** For each attempt. */
  timeoutMs?: number;
}

interface ClientConfig {
  maxAttempts: number;
  cacheMiddleware: boolean;
  requestHandler: Record<string, unknown>;
  endpoint?: string;
  region?: string;
  credentials?: { accessKeyId: string; secretAccessKey: string };
}

/** By default the SDK waits for ever, and a stuck socket would use up the whole invocation. */
export function clientConfig({ endpoint, timeoutMs = REQUEST_TIMEOUT_MS }: ClientOptions = {}): ClientConfig {
  const bounded = {
    maxAttempts: 3,
    // Otherwise the SDK builds its chain of middleware anew for every request.
    cacheMiddleware: true,
    requestHandler: {
      requestTimeout: timeoutMs,
      throwOnRequestTimeout: true,
      // The request's timer stops at the headers. This one covers a body that stalls.
      socketTimeout: timeoutMs,
      // The warning goes to the console, and a request that waits too long for a socket throws anyway.
      socketAcquisitionWarningTimeout: 2 * timeoutMs,
    },
  };
  if (endpoint === undefined) return bounded;

  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= "true";
  // Spelt out so that nothing in the user's AWS profile can redirect a client or start a metadata look-up.
  const emulator = {
    endpoint,
    region: "us-east-1",
    credentials: { accessKeyId: "local", secretAccessKey: "local" },
    defaultsMode: "standard",
    retryMode: "standard",
    useFipsEndpoint: false,
    useDualstackEndpoint: false,
  };
  return { ...bounded, ...emulator };
}

export function dynamoClient(options?: ClientOptions): DynamoDBClient {
  return new DynamoDBClient(clientConfig(options));
}

export function sqsClient(options?: ClientOptions): SQSClient {
  return new SQSClient({ ...clientConfig(options), useQueueUrlAsEndpoint: false });
}
