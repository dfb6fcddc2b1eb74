import { App, Stack } from "aws-cdk-lib";
import { AgentRuntime } from "doggedly/cdk";

const app = new App();
// cdk.json names the stack.
const stack = new Stack(app, app.node.getContext("stackName"));

new AgentRuntime(stack, "Agents", { entry: "agents.ts" });
