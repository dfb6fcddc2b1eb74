import type { MessageHandler, Services } from "../engine/services.ts";
import { gated } from "./gate.ts";

/** Covers the hop between one interactive invocation and the next. */
const LINGER_MS = 100;

export interface RightOfWay {
  /** For the handlers of interactive queues. */
  claiming(handler: MessageHandler): MessageHandler;
  /** For the services of bulk queues. */
  yielding<Given extends Services>(services: Given): Given;
}

/**
 * On AWS, bulk work has functions of its own. Here it shares one thread with interactive runs, so while one of those
 * is moving, bulk work makes its requests one at a time.
 */
export function rightOfWay(): RightOfWay {
  let claims = 0;
  let claimedUntil = 0;
  let line: Promise<unknown> = Promise.resolve();

  function inTurn<Result>(request: () => Promise<Result>): Promise<Result> {
    if (claims === 0 && Date.now() > claimedUntil) return request();
    const result = line.then(request);
    line = result.catch(() => {});
    return result;
  }

  return {
    claiming: (handler) => async (delivery) => {
      claims++;
      try {
        await handler(delivery);
      } finally {
        claims--;
        claimedUntil = Date.now() + LINGER_MS;
      }
    },
    yielding: (services) => ({ ...services, ...gated(services, inTurn) }),
  };
}
