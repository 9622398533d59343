// A simulated person at the head's API. The requests pass through the real routes, but no socket.

import Fastify from "fastify";
import { serializerCompiler, validatorCompiler } from "fastify-type-provider-zod";
import { actionRoutes } from "../api/action-routes.ts";
import type { App } from "../api/app.ts";
import { DroverError } from "../base/errors.ts";
import type { ActionResult, NodeAction } from "../contracts/api.ts";
import { accountOwner } from "../identity/caller.ts";
import type { HeadModules } from "../roles/head-modules.ts";

const CALLER = { name: "simulated-operator", role: "operator" } as const;

export class Operator {
  private constructor(private readonly app: App) {}

  static async of(head: HeadModules): Promise<Operator> {
    const app = Fastify() as unknown as App;
    app.setValidatorCompiler(validatorCompiler).setSerializerCompiler(serializerCompiler);
    app.addHook("onRequest", async (request) => {
      request.caller = { ...CALLER, owner: accountOwner(CALLER.name) };
    });
    actionRoutes(app, head.view, head.actions);
    for (const routes of head.routes) routes(app);
    await app.ready();
    return new Operator(app);
  }

  /** `path` is below /api/v1. */
  async call<Reply>(method: "GET" | "POST" | "DELETE", path: string, body?: object): Promise<Reply> {
    const response = await this.app.inject({ method, url: path, body });
    if (response.statusCode >= 300) throw new DroverError(`${method} ${path}: ${response.json().message}`);
    return response.json();
  }

  act(action: NodeAction, nodes: string, reason?: string): Promise<ActionResult[]> {
    return this.call("POST", `/actions/${action}`, { nodes, reason });
  }
}
