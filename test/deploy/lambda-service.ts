import { type ChildProcess, fork } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Report } from "./lambda-runtime.ts";
import type { DeployedFunction } from "./read-back.ts";

export type LambdaService = ReturnType<typeof startLambdaService>;

interface InvokeOptions {
  clockAheadMs?: number;
  onStream?: (report: Report) => void;
}

/** Runs functions as Lambda does: a process serves one invocation at a time, and is kept warm for the next. */
export function startLambdaService(baseEnvironment: Record<string, string>) {
  const living = new Set<ChildProcess>();
  const warm = new Map<DeployedFunction, ChildProcess[]>();
  /** Whatever would show as an error on AWS: in a function's log, or in Lambda's own metrics. */
  const faults: string[] = [];
  const logLines: string[] = [];

  async function coldStart({ configuration, variables, folder, role }: DeployedFunction): Promise<ChildProcess> {
    const env = {
      ...baseEnvironment,
      ...variables,
      _HANDLER: configuration.Handler,
      LAMBDA_TASK_ROOT: folder,
      AWS_LAMBDA_FUNCTION_NAME: configuration.FunctionName,
      AWS_LAMBDA_FUNCTION_MEMORY_SIZE: String(configuration.MemorySize),
      AWS_ACCESS_KEY_ID: role.credentials.accessKeyId,
      AWS_SECRET_ACCESS_KEY: role.credentials.secretAccessKey,
      AWS_SESSION_TOKEN: role.credentials.sessionToken,
    };
    const runtime = join(import.meta.dirname, "lambda-runtime.ts");
    const child = fork(runtime, { cwd: folder, env, execArgv: [], silent: true, serialization: "advanced" });
    living.add(child);
    child.once("exit", () => living.delete(child));
    for (const output of [child.stdout, child.stderr]) {
      createInterface(output).on("line", (line) => {
        logLines.push(line);
        if (output === child.stderr) console.error(`${configuration.FunctionName}: ${line}`);
        if (line.includes('"level":"ERROR"')) faults.push(line);
      });
    }
    await outcomeOf(child);
    return child;
  }

  async function invoke(deployed: DeployedFunction, event: unknown, { clockAheadMs, onStream }: InvokeOptions = {}) {
    const child = warm.get(deployed)?.pop() ?? (await coldStart(deployed));
    const timeoutMs = deployed.configuration.Timeout * 1_000;
    const timer = setTimeout(() => child.kill("SIGKILL"), timeoutMs);
    try {
      child.send({ event, requestId: randomUUID(), timeoutMs, clockAheadMs });
      const value = await outcomeOf(child, onStream);
      warm.set(deployed, [...(warm.get(deployed) ?? []), child]);
      return value;
    } finally {
      clearTimeout(timer);
    }
  }

  async function close(): Promise<void> {
    await Promise.all([...living].map((child) => child.kill("SIGKILL") && once(child, "exit")));
  }

  return { invoke, faults, logLines, close };
}

function outcomeOf(child: ChildProcess, onStream?: (report: Report) => void): Promise<unknown> {
  const { promise, resolve, reject } = Promise.withResolvers();
  const onExit = (code, signal) => reject(new Error(`The function's process ended with ${signal ?? code}.`));
  const onMessage = (report: Report) => {
    if (report.type === "head" || report.type === "chunk") onStream?.(report);
    else if (report.type === "error") reject(new Error(report.stack));
    else resolve(report.type === "result" ? report.value : undefined);
  };
  child.on("message", onMessage).on("exit", onExit);
  return promise.finally(() => child.off("message", onMessage).off("exit", onExit));
}
