import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { CloudFormation } from "@aws-sdk/client-cloudformation";
import { DynamoDB } from "@aws-sdk/client-dynamodb";
import { Lambda } from "@aws-sdk/client-lambda";
import { SecretsManager } from "@aws-sdk/client-secrets-manager";
import { SQS } from "@aws-sdk/client-sqs";
import { STS } from "@aws-sdk/client-sts";
import { clientConfig } from "../../src/aws/clients.ts";
import { ACCOUNT, python, REGION, sealedEnvironment } from "./programs.ts";

export interface Credentials {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string;
}

export type Moto = Awaited<ReturnType<typeof startMoto>>;
export type Clients = ReturnType<typeof clientsOf>;

function clientsOf(endpoint: string, credentials: Credentials) {
  const config = { ...clientConfig({ endpoint, timeoutMs: 60_000 }), credentials };
  return {
    credentials,
    cloudFormation: new CloudFormation(config),
    dynamo: new DynamoDB(config),
    lambda: new Lambda(config),
    secrets: new SecretsManager(config),
    sqs: new SQS({ ...config, useQueueUrlAsEndpoint: false }),
    sts: new STS(config),
  };
}

export async function startMoto(home: string) {
  const server = spawn(python(), [join(import.meta.dirname, "moto_server.py")], {
    env: { HOME: home, AWS_EC2_METADATA_DISABLED: "true" },
    stdio: ["pipe", "pipe", "inherit"],
  });
  const exited = once(server, "exit");
  const { value: port } = await createInterface(server.stdout)[Symbol.asyncIterator]().next();
  if (!port) throw new Error("moto did not start. Its own message is above.");
  const endpoint = `http://127.0.0.1:${port}`;
  const anonymous = clientsOf(endpoint, { accessKeyId: "test", secretAccessKey: "test" });

  /** For the few calls that are not worth a client. Unsigned, so only while IAM is not enforced. */
  async function request(service: string, path: string, init: RequestInit = {}): Promise<Response> {
    const authorization = `AWS4-HMAC-SHA256 Credential=test/20260101/${REGION}/${service}/aws4_request, Signature=none`;
    const response = await fetch(endpoint + path, { ...init, headers: { ...init.headers, authorization } });
    if (!response.ok) throw new Error(`moto answered ${path} with ${response.status}: ${await response.text()}`);
    return response;
  }

  async function iam(parameters: Record<string, string>): Promise<string> {
    const body = new URLSearchParams({ Version: "2010-05-08", ...parameters });
    return (await request("iam", "/", { method: "POST", body })).text();
  }

  async function assume(RoleArn: string): Promise<Clients> {
    const { Credentials: keys } = await anonymous.sts.assumeRole({ RoleArn, RoleSessionName: "deploy-test" });
    const { AccessKeyId: accessKeyId, SecretAccessKey: secretAccessKey, SessionToken: sessionToken } = keys;
    return clientsOf(endpoint, { accessKeyId, secretAccessKey, sessionToken });
  }

  const policy = (statement: object) =>
    JSON.stringify({ Version: "2012-10-17", Statement: [{ Effect: "Allow", ...statement }] });
  const trust = policy({ Action: "sts:AssumeRole", Principal: { AWS: `arn:aws:iam::${ACCOUNT}:root` } });
  const PolicyDocument = policy({ Action: "*", Resource: "*" });
  await iam({ Action: "CreateRole", RoleName: "operator", AssumeRolePolicyDocument: trust });
  await iam({ Action: "PutRolePolicy", RoleName: "operator", PolicyName: "everything", PolicyDocument });

  return {
    env: sealedEnvironment(home, endpoint),
    /** May do anything, as the person who deploys. */
    operator: await assume(`arn:aws:iam::${ACCOUNT}:role/operator`),
    assume,
    request,
    iam,
    async enforceIam(enforced: boolean): Promise<void> {
      // The body is the number of calls that moto lets through before it starts to check.
      const init = { method: "POST", body: enforced ? "0" : "inf" };
      const response = await fetch(`${endpoint}/moto-api/reset-auth`, init);
      if (!response.ok) throw new Error(`moto did not switch its IAM checks: ${response.status}`);
    },
    async close(): Promise<void> {
      server.stdin.end();
      await exited;
    },
  };
}
