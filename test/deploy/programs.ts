import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { join, resolve } from "node:path";
import { promisify } from "node:util";

const ROOT = resolve(import.meta.dirname, "../..");
export const ACCOUNT = "123456789012";
export const REGION = "us-east-1";

/** The Python that has moto and cfn-lint. */
export function python(): string {
  const folder = resolve(ROOT, process.env.DOGGEDLY_MOTO_DIR || ".ci/tools/moto");
  const path = join(folder, "bin/python");
  if (existsSync(path)) return path;
  throw new Error(
    `moto is not in ${folder}. Name its folder in DOGGEDLY_MOTO_DIR, or install it: ` +
      `micromamba create -y -p ${folder} -c conda-forge moto=5.1.22 cfn-lint flask flask-cors`,
  );
}

/** Built from nothing, so that no profile, key, proxy or endpoint of the user's reaches a child process. */
export function sealedEnvironment(home: string, endpoint: string): Record<string, string> {
  return {
    PATH: process.env.PATH ?? "",
    HOME: home,
    AWS_CONFIG_FILE: join(home, "no-config"),
    AWS_SHARED_CREDENTIALS_FILE: join(home, "no-credentials"),
    AWS_ENDPOINT_URL: endpoint,
    AWS_REGION: REGION,
    AWS_DEFAULT_REGION: REGION,
    AWS_ACCESS_KEY_ID: "test",
    AWS_SECRET_ACCESS_KEY: "test",
    AWS_EC2_METADATA_DISABLED: "true",
    CDK_DISABLE_CLI_TELEMETRY: "true",
    CDK_DISABLE_VERSION_CHECK: "true",
    DO_NOT_TRACK: "1",
    npm_config_offline: "true",
    npm_config_update_notifier: "false",
  };
}

async function run(program: string, args: string[], cwd: string, env: Record<string, string>): Promise<string> {
  try {
    return (await promisify(execFile)(program, args, { cwd, env, maxBuffer: 2 ** 26 })).stdout;
  } catch (error) {
    throw new Error(`${error.message}\n${error.stdout}`);
  }
}

/** Runs outside the checkout unless told otherwise, since beside cdk.json every command synthesises again. */
export function cdk(args: string[], env: Record<string, string>, cwd = env.HOME): Promise<string> {
  return run(process.execPath, [join(ROOT, "node_modules/aws-cdk/bin/cdk"), ...args, "--no-notices"], cwd, env);
}

/** Synthesises the app of cdk.json, or the one that `args` names, and returns its template's path. */
export async function synth(folder: string, args: string[], env: Record<string, string>): Promise<string> {
  await cdk(["synth", "--quiet", "--no-lookups", "--output", folder, ...args], env, ROOT);
  const [template] = (await readdir(folder)).filter((name) => name.endsWith(".template.json"));
  return join(folder, template);
}

/** One line a finding. */
export async function cfnLint(template: string, env: Record<string, string>): Promise<string[]> {
  // The launcher that conda-forge installs does not start.
  const program = ["-c", "from cfnlint.runner import main; main()"];
  const options = ["--format", "json", "--non-zero-exit-code", "none", "--regions", REGION, "--template", template];
  const findings = JSON.parse(await run(python(), [...program, ...options], env.HOME, env));
  return findings.map(({ Rule, Location, Message }) => `${Rule.Id} ${Location.Path?.join(".")}: ${Message}`);
}
