import { auditOf } from "../core/audit.ts";
import type { JsonObject } from "../core/json.ts";
import type { RunStart } from "../core/records.ts";
import { createRun } from "../engine/create-run.ts";
import { listRuns } from "../engine/read-runs.ts";
import { readWholeRun } from "../store/runs.ts";
import {
  AS_USER,
  acceptedHead,
  agentWithModel,
  FOR_TOOLS,
  headOf,
  idempotencyKeyOf,
  NAME,
  RUN_QUERY,
  runResponse,
  WAIT,
} from "./lookup.ts";
import { Refusal } from "./problem.ts";
import { type Route, route } from "./route.ts";
import { listOf, orNull, record, TEXT, view } from "./view-schemas.ts";

const create = route(
  {
    method: "POST",
    path: "/v1/runs",
    summary: "Start a run",
    startsWork: true,
    statuses: [201, 200],
    response: view("Run"),
    scope: "runs",
    query: { type: "object", properties: WAIT, additionalProperties: false },
    body: {
      type: "object",
      properties: {
        agent: NAME,
        input: { type: "string", minLength: 1 },
        threadId: {
          ...NAME,
          maxLength: 1024,
          description: "Private to the tenant and user. The model sees its earlier runs.",
        },
        ...FOR_TOOLS,
        stream: { type: "boolean", description: "Whether the run's events include text as it is written." },
      },
      required: ["agent", "input"],
      additionalProperties: false,
    },
  },
  async (request) => {
    const { services, caller, body } = request;
    const agent = agentWithModel(services.app, body.agent);
    const { tenant, ...grant } = caller;
    const start: RunStart = {
      ...body,
      context: body.context as JsonObject,
      stream: body.stream || undefined,
      ...grant,
    };
    const creation = await createRun(services, { tenant, agent, start, idempotencyKey: idempotencyKeyOf(request) });
    return runResponse(request, acceptedHead(creation), creation.kind === "created" ? 201 : 200);
  },
);

const get = route(
  {
    method: "GET",
    path: "/v1/runs/:id",
    summary: "Read a run, or wait for it",
    scope: "runs",
    query: RUN_QUERY,
    response: view("Run"),
  },
  async (request) => runResponse(request, (await headOf(request)).value),
);

const list = route(
  {
    method: "GET",
    path: "/v1/runs",
    summary: "List runs, newest first",
    response: record({ runs: listOf(view("Run")), cursor: orNull(TEXT) }),
    scope: "runs",
    query: {
      type: "object",
      properties: {
        status: { enum: ["queued", "running", "waiting", "succeeded", "failed", "cancelled"] },
        agent: NAME,
        user: NAME,
        cursor: { type: "string", maxLength: 256 },
        limit: { type: "integer", minimum: 1, maximum: 100, default: 20 },
      },
      additionalProperties: false,
    },
  },
  async ({ services, caller, query: { cursor, ...filter } }) => {
    const before = cursor && Buffer.from(cursor, "base64url").toString();
    if (before !== undefined && !/^\d{14}#[\w#.-]+$/.test(before)) {
      throw new Refusal(400, "invalid_request", "The cursor is not one that a page of runs gave.");
    }
    const page = await listRuns(services, caller.tenant, { ...filter, before });
    return Response.json({ ...page, cursor: page.cursor && Buffer.from(page.cursor).toString("base64url") });
  },
);

const audit = route(
  {
    method: "GET",
    path: "/v1/runs/:id/audit",
    summary: "Read who asked, who decided, each attempt and its outcome",
    response: record({ runId: TEXT, entries: listOf(view("AuditEntry")) }),
    scope: "runs",
    query: { type: "object", properties: AS_USER, additionalProperties: false },
  },
  async (request) => {
    const { value: head } = await headOf(request);
    return Response.json({ runId: head.runId, entries: auditOf(await readWholeRun(request.services, head)) });
  },
);

export const runRoutes: readonly Route[] = [create, list, get, audit];
