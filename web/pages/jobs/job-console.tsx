// An interactive job's console. Attaching takes it from wherever it is, so that waits for a press of the button.

import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../../../src/base/errors.ts";
import type { ConsoleOutcome } from "../../../src/client/console.ts";
import type { JobDetail } from "../../../src/contracts/broker.ts";
import { Notice, Panel, Placeholder } from "../../components/panel.tsx";
import { session } from "../../data/api.ts";
import { hasEnded } from "../../data/broker-jobs.ts";
import { useCell } from "../../data/cell.ts";
import { justSubmitted } from "../../data/submit-job.ts";
import type { ConsoleScreen } from "./console-screen.ts";
import { type Look, LookBadge } from "./job-parts.tsx";

interface Standing {
  readonly look: Look;
  readonly word: string;
  readonly isOpen: boolean;
  readonly trouble?: string;
}

const CONNECTING: Standing = { look: ["verifying", "clock"], word: "connecting", isOpen: true };
const ATTACHED: Standing = { look: ["ok", "tick"], word: "attached", isOpen: true };

function afterLink(cause: string | null): Standing {
  return cause === null ? ATTACHED : { look: ["warning", "clock"], word: "reconnecting", isOpen: true, trouble: cause };
}

function afterOutcome(outcome: ConsoleOutcome): Standing {
  const words = { end: "ended", detached: "detached", replaced: "taken by another console" };
  return { look: ["unknown", "dash"], word: words[outcome.kind], isOpen: false };
}

function afterError(error: unknown): Standing {
  return { look: ["critical", "cross"], word: "not attached", isOpen: false, trouble: messageOf(error) };
}

export function JobConsole({ job }: { job: JobDetail }): VNode | null {
  const who = useCell(session);
  const [visits, setVisits] = useState(justSubmitted.value === job.id ? 1 : 0);
  useEffect(() => justSubmitted.set(undefined), []);
  if (visits > 0) return <OpenConsole key={visits} job={job} onAttach={() => setVisits(visits + 1)} />;
  if (hasEnded(job)) return null;
  // The broker has the last word on whose it is.
  const isOthers = who.kind === "signed-in" && who.identity.name !== job.owner;
  return (
    <Panel title="Console" tools={<AttachButton onClick={() => setVisits(1)} />}>
      <Placeholder>
        {isOthers ? "Only the job's owner can attach." : "Attaching here detaches any other console."} From a terminal:{" "}
        <code>drover job attach {job.id}</code>
      </Placeholder>
    </Panel>
  );
}

function AttachButton({ onClick }: { onClick: () => void }): VNode {
  return (
    <button type="button" onClick={onClick}>
      Attach
    </button>
  );
}

function OpenConsole({ job, onAttach }: { job: JobDetail; onAttach: () => void }): VNode {
  const box = useRef<HTMLDivElement>(null);
  const [screen, setScreen] = useState<ConsoleScreen>();
  const [standing, setStanding] = useState(CONNECTING);
  const [hasTerminal, setHasTerminal] = useState(true);
  const [notice, setNotice] = useState<string>();

  useEffect(() => {
    let opened: ConsoleScreen | undefined;
    let hasLeft = false;
    async function attach(): Promise<void> {
      const { ConsoleScreen } = await import("./console-screen.ts");
      if (hasLeft || box.current === null) return;
      opened = new ConsoleScreen(box.current, job.id, {
        onStatus: (status) => setHasTerminal(status.console.terminal),
        onLink: (cause) => setStanding(afterLink(cause)),
        onNotice: setNotice,
      });
      setScreen(opened);
      setStanding(afterOutcome(await opened.job.outcome));
    }
    attach().catch((error: unknown) => setStanding(afterError(error)));
    return () => {
      hasLeft = true;
      opened?.close();
    };
  }, [job.id]);

  const tools = (
    <>
      <span role="status">
        <LookBadge {...standing} />
      </span>
      {standing.isOpen && (
        <button type="button" title="Ctrl-]. The job goes on" onClick={() => screen?.job.detach()}>
          Detach
        </button>
      )}
      {!standing.isOpen && !hasEnded(job) && standing.word !== "ended" && <AttachButton onClick={onAttach} />}
    </>
  );
  return (
    <Panel title="Console" tools={tools}>
      {standing.trouble && <Notice tone={standing.isOpen ? "warning" : "critical"}>{standing.trouble}</Notice>}
      {notice && <Notice tone="warning">{notice}</Notice>}
      <div class="job-console">
        <div ref={box} />
      </div>
      {screen && standing.isOpen && !hasTerminal && <LineInput screen={screen} />}
    </Panel>
  );
}

/** For a job that was started with pipes. */
function LineInput({ screen }: { screen: ConsoleScreen }): VNode {
  const [line, setLine] = useState("");
  const [isEnded, setIsEnded] = useState(false);
  function send(event: Event): void {
    event.preventDefault();
    screen.sendLine(line);
    setLine("");
  }
  function endInput(): void {
    screen.job.endInput();
    setIsEnded(true);
  }
  return (
    <form class="console-line" onSubmit={send}>
      <input
        aria-label="A line for the job"
        placeholder="This job has no terminal. Type a line, and press Enter"
        autocomplete="off"
        spellcheck={false}
        disabled={isEnded}
        value={line}
        onInput={({ currentTarget }) => setLine(currentTarget.value)}
      />
      <button type="button" disabled={isEnded} onClick={endInput}>
        End the input
      </button>
      <button type="button" onClick={() => screen.job.signal("SIGINT")}>
        Interrupt
      </button>
    </form>
  );
}
