// What a job prints, as it prints it.

import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { JobDetail } from "../../../src/contracts/broker.ts";
import { Choice } from "../../components/choice.tsx";
import { Fetching, Panel, Placeholder } from "../../components/panel.tsx";
import { API_ROOT, queryString } from "../../data/api.ts";
import { hasEnded, jobPath } from "../../data/broker-jobs.ts";
import { useCell } from "../../data/cell.ts";
import { useJobLog } from "../../data/use-job-log.ts";
import { changeQuery, place } from "../../frame/location.ts";

const STREAMS = [
  ["stdout", "Standard output"],
  ["stderr", "Standard error"],
] as const;
const NEAR_END_PIXELS = 24;

export function JobLog({ job }: { job: JobDetail }): VNode {
  const { query } = useCell(place);
  const stream = query.stream === "stderr" ? "stderr" : "stdout";
  // Of a job over several sites, the lead has all that the ranks print.
  const attempts = job.attempts.filter(({ part }) => !part?.index);
  const chosen = attempts.find(({ number }) => String(number) === query.attempt);
  const attempt = chosen ?? attempts.at(-1);
  const isGrowing = attempt?.outcome === "open" && !hasEnded(job);
  const path = `${jobPath(job.id)}/log${queryString({ stream, attempt: attempt?.number })}`;
  const { text, isCut, error } = useJobLog(path, isGrowing);

  const numbers = attempts.map(({ number }) => [String(number), String(number)] as const);
  const tools = (
    <>
      {numbers.length > 1 && (
        <Choice
          label="Attempt"
          value={chosen ? String(chosen.number) : ""}
          options={[["", "Latest"], ...numbers]}
          onChange={(attempt) => changeQuery({ attempt })}
        />
      )}
      <Choice label="Stream" value={stream} options={STREAMS} onChange={(stream) => changeQuery({ stream })} />
      {text && (
        <a download={`${job.id}.${stream}.txt`} href={API_ROOT + path}>
          Download
        </a>
      )}
    </>
  );
  return (
    <Panel title="Log" tools={tools}>
      <Fetching of={{ body: text, error }} />
      {text === "" && <Placeholder>{isGrowing ? "Nothing has been printed yet." : "Nothing was printed."}</Placeholder>}
      {text && <Screen key={path} text={text} />}
      {isCut && <p class="footnote">This is the end of the log. The download has all of it.</p>}
    </Panel>
  );
}

/** Stays at the end, unless the reader has scrolled away from it. */
function Screen({ text }: { text: string }): VNode {
  const screen = useRef<HTMLPreElement>(null);
  const follows = useRef(true);
  useLayoutEffect(() => {
    if (follows.current) screen.current?.scrollTo({ top: screen.current.scrollHeight });
  }, [text]);
  const onScroll = ({ currentTarget: box }: { currentTarget: HTMLElement }): void => {
    follows.current = box.scrollHeight - box.scrollTop - box.clientHeight < NEAR_END_PIXELS;
  };
  return (
    <pre ref={screen} class="job-log" onScroll={onScroll}>
      {text}
    </pre>
  );
}
