import { type Client, createClient } from "../client/client.ts";

/** A client for the server that the environment names. */
export function connect(): Client {
  const url = process.env.DOGGEDLY_URL?.trim();
  const apiKey = process.env.DOGGEDLY_API_KEY?.trim();
  if (!url) {
    throw new Error(
      "DOGGEDLY_URL is not set. Set it, in the shell or .env, to the address that `doggedly dev` printed. `run` and `batch` need no server if you give an app file with --app.",
    );
  }
  if (!apiKey) throw new Error("DOGGEDLY_API_KEY is not set. Set it to the key that `doggedly dev` printed.");
  try {
    return createClient({ url, apiKey });
  } catch (cause) {
    throw new Error(`${(cause as Error).message}\nCheck DOGGEDLY_URL and DOGGEDLY_API_KEY.`, { cause });
  }
}
