// Sets up each file that is run a second time, on PostgreSQL.

import pg from "pg";
import { beforeEach } from "vitest";
import { statementsUnderWay } from "./manual-clock.ts";
import { needsPostgres } from "./postgres.ts";

beforeEach((context) => context.skip(needsPostgres !== undefined, needsPostgres));

const { query } = pg.Client.prototype;
pg.Client.prototype.query = function (...words) {
  const answer = query.apply(this, words);
  statementsUnderWay.add(answer);
  return answer.finally(() => statementsUnderWay.delete(answer));
};
