import { Command } from "commander";
import { type Client, createClient, type NewRun } from "../client/client.ts";
import type { Run } from "../client/views.ts";
import { connect } from "./connect.ts";
import { EXIT } from "./exit-codes.ts";
import { followRun } from "./follow-run.ts";
import { hostApp } from "./host-app.ts";
import { interruption } from "./interruption.ts";
import { createNarrator, describeWait, type Narrator } from "./narration.ts";
import { note, oneLine, paint, printable, printJson, printResult } from "./terminal.ts";
import { terminalLog } from "./terminal-log.ts";

interface RunOptions {
  app?: string;
  thread?: string;
  user?: string;
  json?: boolean;
}

interface Target {
  client: Client;
  /** The secret whose absence makes a scripted model stand in. */
  keyForRealModel?: string;
  /** What becomes of a run that this command leaves unfinished. */
  fateOfUnfinished: string;
  close?(): Promise<void>;
}

export function runCommand(): Command {
  return new Command("run")
    .summary("run an agent once, and watch it work")
    .description("Run an agent once. Calls and their results go to stderr as they happen, and the answer to stdout.")
    .argument("<agent>", "the agent's name")
    .argument("<text>", "what to say to it")
    .option("--app <file>", "run this app file on a throwaway system, with no server")
    .option("--thread <id>", "continue a conversation that the server keeps")
    .option("--user <user>", "whom the run is for; tools get it as ctx.user")
    .option("--json", "print the whole run as JSON instead of the answer")
    .addHelpText(
      "after",
      `
Environment, without --app:
  DOGGEDLY_URL      the server's address
  DOGGEDLY_API_KEY  a key of that server

Exit status:
  ${EXIT.succeeded} succeeded, ${EXIT.failed} failed, ${EXIT.waiting} waits for a person, ${EXIT.interrupted} interrupted

Examples:
  doggedly run support "Where is order SP-1024?" --app agents.ts
  doggedly run support "Please refund it" --thread ticket-7 --user ada
  doggedly run support "Where is order SP-1024?" --json | jq .calls`,
    )
    .action(run);
}

async function run(agent: string, input: string, options: RunOptions): Promise<void> {
  if (options.app !== undefined && options.thread !== undefined) {
    note("With --app nothing is kept, so this thread starts empty. `doggedly dev` keeps threads.");
  }
  const target: Target =
    options.app === undefined
      ? { client: connect(), fateOfUnfinished: "The server keeps the run." }
      : await throwawaySystem(options.app, agent);
  try {
    // A pipe cannot take back text that turns out not to be the answer, so only a terminal gets it live.
    const stream = process.stdout.isTTY && !options.json;
    const narrator = createNarrator(target.keyForRealModel);
    const last = await watch(target, { agent, input, threadId: options.thread, user: options.user, stream }, narrator);
    if (last && options.json) printJson(last);
    else if (last?.status === "succeeded" && !narrator.hasShown(last.output)) printResult(printable(answerOf(last)));
    process.exitCode = last ? conclude(last, target) : EXIT.interrupted;
  } finally {
    await target.close?.();
  }
}

async function throwawaySystem(path: string, agentName: string): Promise<Target> {
  const { app, system } = await hostApp(path, { port: 0, log: { ...terminalLog, info: () => {} } });
  const model = app.agents.find((agent) => agent.name === agentName)?.model;
  return {
    client: createClient({ url: system.url, apiKey: system.adminKey }),
    keyForRealModel: model?.withoutKey && model.apiKeySecret,
    fateOfUnfinished: "With --app the run is not kept. To keep runs, serve the app with `doggedly dev`.",
    close: () => system.close(),
  };
}

/** The run once it has ended or is waiting, or `undefined` if the user stopped watching first. */
async function watch(target: Target, body: NewRun, narrator: Narrator): Promise<Run | undefined> {
  const created = await target.client.runs.create(body);
  const signal = interruption();
  note(`${paint("bold", `${oneLine(body.agent)} ›`)} ${oneLine(body.input)}`);
  try {
    return await followRun(target.client, created.id, narrator.tell, signal);
  } catch (error) {
    narrator.endLine();
    note(`Stopped watching run ${created.id}. ${target.fateOfUnfinished}`);
    if (signal.aborted) return undefined;
    throw error;
  }
}

function answerOf({ output }: Run): string {
  return typeof output === "string" ? output : JSON.stringify(output, null, 2);
}

function conclude(last: Run, target: Target): number {
  if (last.status === "succeeded") return EXIT.succeeded;
  if (last.status === "waiting") {
    note(paint("yellow", `Run ${last.id} waits for a person:`));
    for (const line of describeWait(last)) note(`  ${line}`);
    note(target.fateOfUnfinished);
    return EXIT.waiting;
  }
  const cause = last.error ? ` (${last.error.code}): ${last.error.message}` : ".";
  note(paint("red", oneLine(`Run ${last.id} ${last.status === "failed" ? "failed" : "was cancelled"}${cause}`, 2_000)));
  return EXIT.failed;
}
