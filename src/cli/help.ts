import { EXIT } from "./exit-codes.ts";

export const FOLLOWING_EXITS = `${EXIT.succeeded} succeeded, ${EXIT.failed} failed, ${EXIT.waiting} waits for a person, ${EXIT.interrupted} interrupted`;

/** The end of `--help` for a command that talks to a server. */
export function serverHelp(examples: string[], exits?: string): string {
  return `
Environment, from the shell or .env:
  DOGGEDLY_URL      the server's address
  DOGGEDLY_API_KEY  a key of that server
${exits ? `\nExit status:\n  ${exits}\n` : ""}
Examples:
${examples.map((example) => `  ${example}`).join("\n")}`;
}
