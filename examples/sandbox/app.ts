import { App } from "aws-cdk-lib";
import { readEnvFile } from "../../src/cli/env-file.ts";
import { SandboxStack } from "./sandbox-stack.ts";

// cdk deploy [-c adminKeySecret=NAME] [-c outputUrl=false]

readEnvFile();
const app = new App();
new SandboxStack(app, "DoggedlySandbox", {
  adminKeySecretName: app.node.tryGetContext("adminKeySecret"),
  outputUrl: String(app.node.tryGetContext("outputUrl")) !== "false",
  modelName: process.env.OPENAI_MODEL,
  modelBaseUrl: process.env.OPENAI_BASE_URL,
});
