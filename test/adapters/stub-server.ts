import { createServer, type ServerResponse } from "node:http";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { listen, stopListening } from "../../src/local/listen.ts";

/** A JSON server for one test, for what the emulators never do. If `answer` returns nothing, the request hangs. */
export async function stubServer<Body>(answer: (body: Body, response: ServerResponse) => object | undefined) {
  const requests: Body[] = [];
  const server = createServer(async (request, response) => {
    const body = (await json(request)) as Body;
    requests.push(body);
    const reply = answer(body, response);
    if (reply) response.setHeader("content-type", "application/x-amz-json-1.0").end(JSON.stringify(reply));
  });
  const url = await listen(server);
  onTestFinished(() => stopListening(server));
  return { url, requests };
}
