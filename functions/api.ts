import { handle, streamHandle } from "hono/aws-lambda";
import type { App } from "../src/app/types.ts";
import { lambdaAdminKey, lambdaAppServices } from "../src/aws/lambda-services.ts";
import { createApi } from "../src/http/api.ts";

/** For a Function URL. On Lambda it streams, so the URL's invoke mode must be `RESPONSE_STREAM`. */
export function apiFunction(app: App): ReturnType<typeof handle> | ReturnType<typeof streamHandle> {
  const api = createApi({ ...lambdaAppServices(app), adminKey: lambdaAdminKey() });
  // The AWS SDK makes an `awslambda` global of its own, so the name alone does not mean Lambda.
  const { awslambda } = globalThis as { awslambda?: { streamifyResponse?: unknown } };
  return awslambda?.streamifyResponse ? streamHandle(api) : handle(api);
}
