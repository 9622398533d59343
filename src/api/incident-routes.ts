// Incidents, and what operators do about them.

import * as z from "zod";
import {
  incidentComment,
  incidentDetail,
  incidentNote,
  incidentPartition,
  incidentQuery,
  incidentRecord,
} from "../contracts/incidents.ts";
import { type IncidentDesk, NoSuchIncidentError, RefusedError } from "../repair/incidents/desk.ts";
import { type App, HttpError } from "./app.ts";

const params = z.object({ id: z.coerce.number("an incident's id is a number").int().min(1) });
const response = { 200: incidentDetail };

function withStatus(error: unknown): never {
  if (error instanceof NoSuchIncidentError) throw new HttpError(404, error.message);
  throw error instanceof RefusedError ? new HttpError(409, error.message) : error;
}

export function incidentRoutes(api: App, desk: IncidentDesk): void {
  const viewer = { role: "viewer" } as const;
  const config = { role: "operator" } as const;

  const list = {
    summary: "Incidents, newest first",
    querystring: incidentQuery,
    response: { 200: z.array(incidentRecord) },
  };
  api.get("/incidents", { config: viewer, schema: list }, ({ query }) => desk.list(query.state, query.limit));

  const show = { summary: "One incident, with its timeline", params, response };
  api.get("/incidents/:id", { config: viewer, schema: show }, ({ params: { id } }) => desk.show(id).catch(withStatus));

  const ack = { summary: "Say that someone is on it", params, body: incidentComment, response };
  api.post("/incidents/:id/ack", { config, schema: ack }, ({ params: { id }, body, caller }) =>
    desk.acknowledge(id, caller.name, body.comment).catch(withStatus),
  );

  const note = { summary: "Add a note to its timeline", params, body: incidentNote, response };
  api.post("/incidents/:id/notes", { config, schema: note }, ({ params: { id }, body, caller }) =>
    desk.note(id, caller.name, body.text).catch(withStatus),
  );

  const close = { summary: "Close it, so that repairs go on", params, body: incidentComment, response };
  api.post("/incidents/:id/close", { config, schema: close }, ({ params: { id }, body, caller }) =>
    desk.close(id, caller.name, body.comment).catch(withStatus),
  );

  const pause = { summary: "Pause a partition until it closes", params, body: incidentPartition, response };
  api.post("/incidents/:id/pause-partition", { config, schema: pause }, ({ params: { id }, body, caller }) =>
    desk.pausePartition(id, caller.name, body.partition).catch(withStatus),
  );

  const resume = { summary: "Resume a partition that was paused for it", params, body: incidentPartition, response };
  api.post("/incidents/:id/resume-partition", { config, schema: resume }, ({ params: { id }, body, caller }) =>
    desk.resumePartition(id, caller.name, body.partition).catch(withStatus),
  );
}
