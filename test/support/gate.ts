import { createServer, request as forward } from "node:http";
import { listen, stopListening } from "../../src/local/listen.ts";

/**
 * One address for whichever server is the `target`. It notes each request's path, and can keep back the reply to a page
 * of rows that the server has stored.
 */
export async function startGate(t, target = "") {
  const gate = { url: "", target, paths: [], pagesToPass: Number.POSITIVE_INFINITY, held: [] };
  const server = createServer((request, response) => {
    const { method, headers, url } = request;
    gate.paths.push(url);
    const onward = forward(gate.target + url, { method, headers, agent: false }, (reply) => {
      reply.on("error", () => response.destroy());
      if (url.endsWith("/rows") && gate.pagesToPass-- <= 0) gate.held.push(response);
      else reply.pipe(response.writeHead(reply.statusCode, reply.headers));
    });
    request.pipe(onward).on("error", () => response.destroy());
  });
  gate.url = await listen(server);
  t.onTestFinished(() => stopListening(server));
  return gate;
}
