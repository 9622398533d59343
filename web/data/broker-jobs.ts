// The broker's jobs, kept current while the tab is in view.

import { useEffect, useMemo, useState } from "preact/hooks";
import { messageOf } from "../../src/base/errors.ts";
import { groupOf, type JobGroup } from "../../src/client/job-group.ts";
import type { JobDetail, JobNews, JobSummary } from "../../src/contracts/broker.ts";
import type { WorkflowView } from "../../src/contracts/workflow.ts";
import { actionsTaken } from "./actions.ts";
import { queryString, RefusalError, send } from "./api.ts";
import { useCell } from "./cell.ts";
import { RETRY_MS, useSite } from "./live.ts";
import { type Resource, useResource } from "./use-resource.ts";

const LIST_REFRESH_MS = 2000;
/** And a millisecond for each job. */
const GROUP_REFRESH_MS = 1000;
// A transfer changes a job many times a second.
const SHORTEST_GAP_MS = 250;

export const jobPath = (id: string): string => `/broker/jobs/${encodeURIComponent(id)}`;

export const hasEnded = ({ endedAt }: Pick<JobSummary, "endedAt">): boolean => endedAt !== null;

export function pause(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

/** A hidden tab has closed its stream, and asks for nothing else either. */
export function useIsLive(): boolean {
  return useCell(useSite().feed.connection).kind === "live";
}

export function useBrokerJobs(query: Readonly<Record<string, string | number | undefined>>): Resource<JobSummary[]> {
  const isLive = useIsLive();
  const [ticks, setTicks] = useState(0);
  useEffect(() => {
    if (!isLive) return;
    const timer = setInterval(() => setTicks((count) => count + 1), LIST_REFRESH_MS);
    return () => clearInterval(timer);
  }, [isLive]);
  return useResource(`/broker/jobs${queryString(query)}`, [ticks, useCell(actionsTaken)]);
}

/** The larger it is, the less often it is asked for. */
export function useJobGroup(id: string): Resource<JobGroup> {
  const isLive = useIsLive();
  const [ticks, setTicks] = useState(0);
  const path = `/broker/workflows/${encodeURIComponent(id)}`;
  const fetched = useResource<WorkflowView>(path, [ticks, useCell(actionsTaken)]);
  const { body, error } = fetched;
  useEffect(() => {
    if (!isLive) return;
    const timer = setTimeout(() => setTicks(ticks + 1), GROUP_REFRESH_MS + (body?.nodes.length ?? 0));
    return () => clearTimeout(timer);
  }, [fetched, isLive]);
  return useMemo(() => ({ body: body && groupOf(body), error }), [body, error]);
}

export function useBrokerJob(id: string): Resource<JobDetail> {
  const isLive = useIsLive();
  const [resource, setResource] = useState<Resource<JobDetail>>({});

  async function follow(signal: AbortSignal): Promise<void> {
    let seen: string | undefined;
    while (!signal.aborted) {
      try {
        const response = await send(`${jobPath(id)}/next${queryString({ seen })}`, { signal });
        const news: JobNews = await response.json();
        seen = news.version;
        setResource({ body: news.job });
        await pause(SHORTEST_GAP_MS);
      } catch (error) {
        if (signal.aborted) return;
        setResource(({ body }) => ({ body, error: messageOf(error) }));
        if (error instanceof RefusalError && error.status < 500) return;
        seen = undefined;
        await pause(RETRY_MS);
      }
    }
  }

  useEffect(() => {
    if (!isLive) return;
    const leaving = new AbortController();
    void follow(leaving.signal);
    return () => leaving.abort();
  }, [id, isLive]);
  return resource;
}
