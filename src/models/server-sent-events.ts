import { createParser, type EventSourceMessage } from "eventsource-parser";

/** Fed by hand, since setting up two transform streams costs more than reading a short reply. */
export async function* serverSentEvents(response: Response): AsyncGenerator<EventSourceMessage> {
  const events: EventSourceMessage[] = [];
  const parser = createParser({ onEvent: (event) => events.push(event) });
  const decoder = new TextDecoder();
  for await (const bytes of response.body ?? []) {
    parser.feed(decoder.decode(bytes, { stream: true }));
    yield* events.splice(0);
  }
}
