// Submits a job description that is typed, pasted or chosen, with its input files. It is checked as it is typed.

import type { VNode } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { messageOf } from "../../../src/base/errors.ts";
import { formatSize } from "../../../src/base/units.ts";
import type { JobText, JobTextReading } from "../../../src/contracts/job-text.ts";
import { useOffline } from "../../components/action.tsx";
import { Notice, PageHead, Panel } from "../../components/panel.tsx";
import { Prose } from "../../components/prose.tsx";
import { isUser, request, session } from "../../data/api.ts";
import { useCell } from "../../data/cell.ts";
import { useSite } from "../../data/live.ts";
import { type ChosenFiles, justSubmitted, newSubmissionKey, type Progress, submitJob } from "../../data/submit-job.ts";
import type { Resource } from "../../data/use-resource.ts";
import { brokerJobLink, jobGroupLink } from "../../frame/location.ts";
import { FileButton, InputFiles, isDescription, withChosen } from "./input-files.tsx";
import { NotForViewers, TransferMeter } from "./job-parts.tsx";
import { ReadingPanel } from "./reading-panel.tsx";

const EXAMPLE = 'Executable = "/bin/hostname";\nStdOutput = "out.txt";\nOutputSandbox = {"out.txt"};';
const TYPING_PAUSE_MS = 400;
const MAX_DESCRIPTION_BYTES = 1 << 20;

export function SubmitPage(): VNode {
  return isUser(useCell(session)) ? <SubmitForm /> : <NotForViewers />;
}

function SubmitForm(): VNode {
  const offline = useOffline();
  const [{ name, text }, setDescription] = useState({ name: "job.jdl", text: "" });
  const [files, setFiles] = useState<ChosenFiles>(new Map());
  const [progress, setProgress] = useState<Progress | "busy">();
  const [refusal, setRefusal] = useState<string>();
  const offer = useMemo(
    () => ({ name, text, files: [...files.keys()].map((path) => ({ path })) }),
    [name, text, files],
  );
  const key = useMemo(newSubmissionKey, [offer]);
  const { reading, isCurrent } = useReading(offer);
  const needs = new Set(reading.body?.needs);
  const isReady = isCurrent && reading.body?.faults.length === 0;

  async function load(file: File): Promise<void> {
    try {
      setDescription({ name: file.name, text: await textOf(file) });
      setRefusal(undefined);
    } catch (error) {
      setRefusal(messageOf(error));
    }
  }

  function add(chosen: readonly File[]): void {
    const all = withChosen(files, chosen);
    setFiles(all);
    const [only, other] = [...all].filter(([path]) => isDescription(path));
    if (only && !other && text === "") void load(only[1]);
  }

  async function submit(event: Event): Promise<void> {
    event.preventDefault();
    if (progress || !isReady) return;
    setProgress("busy");
    setRefusal(undefined);
    const here = location.hash;
    try {
      const needed = new Map([...files].filter(([path]) => needs.has(path)));
      const { id, jobs } = await submitJob({ key, name, text }, needed, setProgress);
      justSubmitted.set(id);
      if (location.hash === here) location.hash = jobs.includes(id) ? brokerJobLink(id) : jobGroupLink(id);
    } catch (error) {
      setRefusal(messageOf(error));
    }
    setProgress(undefined);
  }

  const open = <FileButton label="Open a JDL file" onChoose={([file]) => file && void load(file)} />;
  return (
    <form class="submit-job" onSubmit={submit}>
      <PageHead title="Submit a job" about="It runs in your name, on the best site that fits it" />
      <div class="sections">
        <div class="half">
          <Panel title="Description" tools={open}>
            <textarea
              aria-label="Job description"
              rows={18}
              wrap="off"
              spellcheck={false}
              placeholder={EXAMPLE}
              value={text}
              onInput={(event) => setDescription({ name, text: event.currentTarget.value })}
            />
          </Panel>
        </div>
        <div class="half">
          <InputFiles files={files} needs={reading.body?.type ? needs : undefined} onAdd={add} onChange={setFiles} />
          <ReadingPanel reading={reading} isEmpty={text.trim() === ""} />
        </div>
      </div>
      {refusal && (
        <Notice tone="critical">
          <Prose text={refusal} />
        </Notice>
      )}
      <div class="tools">
        {typeof progress === "object" && <TransferMeter {...progress} />}
        <button type="submit" class="primary" disabled={offline || !isReady} aria-busy={progress !== undefined}>
          Submit
        </button>
      </div>
    </form>
  );
}

/** The last answer stays in view while the next is on its way. */
function useReading(offer: JobText): { reading: Resource<JobTextReading>; isCurrent: boolean } {
  const { epoch } = useSite();
  const [answer, setAnswer] = useState<{ to?: JobText; reading: Resource<JobTextReading> }>({ reading: {} });
  useEffect(() => {
    if (offer.text.trim() === "") return setAnswer({ reading: {} });
    let isWanted = true;
    const timer = setTimeout(async () => {
      const reading = await request<JobTextReading>("/broker/descriptions/check", "POST", offer).then(
        (body) => ({ body }),
        (error: unknown) => ({ error: messageOf(error) }),
      );
      if (isWanted) setAnswer({ to: offer, reading });
    }, TYPING_PAUSE_MS);
    return () => {
      isWanted = false;
      clearTimeout(timer);
    };
  }, [offer, epoch]);
  return { reading: answer.reading, isCurrent: answer.to === offer };
}

/** As the command line reads it: UTF-8, UTF-16 with a mark, else Latin-1. */
async function textOf(file: File): Promise<string> {
  if (file.size > MAX_DESCRIPTION_BYTES)
    throw new Error(`${file.name} has ${formatSize(file.size)}; it is no JDL file.`);
  const bytes = new Uint8Array(await file.arrayBuffer());
  const encoding = { 255: "utf-16le", 254: "utf-16be" }[bytes[0] ?? 0] ?? "utf-8";
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    return new TextDecoder("latin1").decode(bytes);
  }
}
