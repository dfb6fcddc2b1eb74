import { createHash } from "node:crypto";
import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { type FunctionConfiguration, paginateListEventSourceMappings } from "@aws-sdk/client-lambda";
import { unzipSync } from "fflate";
import { expect } from "vitest";
import type { Clients, Moto } from "./moto.ts";
import { ACCOUNT, REGION } from "./programs.ts";

const ASSET_BUCKET = `cdk-hnb659fds-assets-${ACCOUNT}-${REGION}`;

export interface DeployedFunction {
  configuration: FunctionConfiguration;
  variables: Record<string, string>;
  /** Its unzipped code, with no node_modules above it. */
  folder: string;
  role: Clients;
}

export async function readFunctions(moto: Moto, scratch: string): Promise<DeployedFunction[]> {
  const { Functions } = await moto.operator.lambda.listFunctions();
  return Promise.all(
    Functions.map(async ({ FunctionName }) => {
      const { Configuration: configuration, Code } = await moto.operator.lambda.getFunction({ FunctionName });
      // The location names amazonaws.com, so only its path is used.
      const asset = await moto.request("s3", `/${ASSET_BUCKET}${new URL(Code.Location).pathname}`);
      const zip = new Uint8Array(await asset.arrayBuffer());
      expect(createHash("sha256").update(zip).digest("base64")).toBe(configuration.CodeSha256);

      const folder = join(scratch, FunctionName);
      for (const [name, bytes] of Object.entries(unzipSync(zip, { filter: ({ name }) => !name.endsWith("/") }))) {
        await mkdir(dirname(join(folder, name)), { recursive: true });
        await writeFile(join(folder, name), bytes);
      }
      const variables = configuration.Environment?.Variables ?? {};
      return { configuration, variables, folder, role: await moto.assume(configuration.Role) };
    }),
  );
}

export async function readMappings({ operator }: Moto) {
  const mappings = [];
  for await (const page of paginateListEventSourceMappings({ client: operator.lambda }, {})) {
    mappings.push(...page.EventSourceMappings);
  }
  return mappings;
}

/** The names of everything that moto can both create and delete for a stack. */
export async function inventory(moto: Moto) {
  const { cloudFormation, dynamo, lambda, sqs } = moto.operator;
  const roles = await moto.iam({ Action: "ListRoles" });
  const headers = { "x-amz-target": "AWSEvents.ListRules", "content-type": "application/x-amz-json-1.1" };
  const { Rules } = await (await moto.request("events", "/", { method: "POST", headers, body: "{}" })).json();
  return {
    stacks: (await cloudFormation.describeStacks()).Stacks.map(({ StackName }) => StackName),
    tables: (await dynamo.listTables()).TableNames,
    queues: (await sqs.listQueues()).QueueUrls ?? [],
    functions: (await lambda.listFunctions()).Functions.map(({ FunctionName }) => FunctionName),
    mappings: (await readMappings(moto)).map(({ UUID }) => UUID),
    roles: roles.match(/(?<=<RoleName>)[^<]+/g),
    rules: Rules.map(({ Name }) => Name),
  };
}
