import { App, type Stack } from "aws-cdk-lib";
import { Template } from "aws-cdk-lib/assertions";
import type { Construct } from "constructs";

// CDK's own lint of a template only warns, and takes seconds to start.
process.env.CDK_VALIDATION = "false";

export function unbundledApp() {
  return new App({ context: { "aws:cdk:bundling-stacks": [] }, analyticsReporting: false, treeMetadata: false });
}

/** A value of the template, with its references spelt out: `<RuntimeTable>/index/due`. */
export function flat(value): string {
  if (typeof value === "string") return value;
  if (value["Fn::Join"]) return value["Fn::Join"][1].map(flat).join(value["Fn::Join"][0]);
  const id = value.Ref ?? value["Fn::GetAtt"]?.[0] ?? JSON.stringify(value);
  return `<${id.replace(/[0-9A-F]{8}$/, "")}>`;
}

export function inspect(stack: Stack) {
  const template = Template.fromStack(stack);
  const { Resources, Outputs } = template.toJSON();
  const ofType = (type: string) => Object.values(template.findResources(`AWS::${type}`));
  const all = (type: string) => ofType(type).map(({ Properties }) => Properties);
  const of = (construct: Construct) =>
    Resources[stack.resolve(stack.getLogicalId(construct.node.defaultChild))].Properties;

  /** One entry for each action and resource. */
  const grants = (lambda) =>
    all("IAM::Policy")
      .filter(({ Roles }) => flat(Roles[0]) === flat(of(lambda).Role))
      .flatMap(({ PolicyDocument }) => PolicyDocument.Statement)
      .flatMap(({ Action, Resource, Condition }) =>
        [Action].flat().flatMap((action) => [Resource].flat().map((on) => ({ action, on: flat(on), Condition }))),
      );
  const targets = (lambda, action: string) =>
    grants(lambda)
      .flatMap((grant) => (grant.action === action ? grant.on.replace(/^arn:.*:secret:/, "") : []))
      .sort();

  return {
    resources: Resources,
    outputs: Outputs,
    all,
    of,
    grants,
    targets,
    variables: (lambda) => of(lambda).Environment.Variables,
    /** The interactive one first. */
    mappings: (lambda) =>
      all("Lambda::EventSourceMapping").filter(
        (it) => flat(it.FunctionName) === flat(stack.resolve(lambda.functionName)),
      ),
    kept: () => Object.keys(Resources).filter((id) => (Resources[id].DeletionPolicy ?? "Delete") !== "Delete"),
  };
}
