// The files that are chosen for a job, one by one or as folders.

import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import { formatSize } from "../../../src/base/units.ts";
import { Icon } from "../../components/icon.tsx";
import { Listing, Panel } from "../../components/panel.tsx";
import type { ChosenFiles } from "../../data/submit-job.ts";

export const isDescription = (path: string): boolean => /^[^/]+\.jdl$/i.test(path);

/** A folder that holds a description is the job's own, so its content comes to the top. */
export function withChosen(files: ChosenFiles, chosen: readonly File[]): ChosenFiles {
  const within = ({ webkitRelativePath: path }: File): string => path.slice(path.indexOf("/") + 1);
  const isJobFolder = chosen.some((file) => isDescription(within(file)));
  const pathOf = (file: File): string => (isJobFolder ? within(file) : file.webkitRelativePath || file.name);
  const added = chosen.map((file) => [pathOf(file), file] as const);
  return new Map([...files, ...added].sort(([one], [other]) => one.localeCompare(other)));
}

interface InputFilesProps {
  files: ChosenFiles;
  /** The paths that the description takes; undefined while it cannot be read. */
  needs: ReadonlySet<string> | undefined;
  onAdd: (chosen: File[]) => void;
  onChange: (files: ChosenFiles) => void;
}

export function InputFiles({ files, needs, onAdd, onChange }: InputFilesProps): VNode {
  const remove = (gone: string): void => onChange(new Map([...files].filter(([path]) => path !== gone)));
  const tools = (
    <>
      {files.size > 1 && (
        <button type="button" class="link" onClick={() => onChange(new Map())}>
          Remove all
        </button>
      )}
      <FileButton label="Add files" takes="files" onChoose={onAdd} />
      <FileButton label="Add a folder" takes="folder" onChoose={onAdd} />
    </>
  );
  return (
    <Panel title="Input files" tools={tools}>
      <Listing of={{ body: [...files] }} empty="Add what InputSandbox names, or the job's whole folder." first={8}>
        {([path, { size }]) => (
          <li key={path} class="chosen-file">
            <span>{path}</span>
            <span class="muted size">{needs?.has(path) === false ? "not sent" : formatSize(size)}</span>
            <button type="button" class="plain" aria-label={`Remove ${path}`} onClick={() => remove(path)}>
              <Icon name="cross" />
            </button>
          </li>
        )}
      </Listing>
    </Panel>
  );
}

export function FileButton(props: {
  label: string;
  takes?: "files" | "folder";
  onChoose: (files: File[]) => void;
}): VNode {
  const { label, takes, onChoose } = props;
  const input = useRef<HTMLInputElement>(null);
  function take({ currentTarget: field }: { currentTarget: HTMLInputElement }): void {
    onChoose([...(field.files ?? [])]);
    // So that the same file can be chosen again once it has been edited.
    field.value = "";
  }
  function choose(): void {
    if (!input.current) return;
    input.current.webkitdirectory = takes === "folder";
    input.current.click();
  }
  return (
    <>
      <button type="button" onClick={choose}>
        {label}…
      </button>
      <input ref={input} type="file" hidden multiple={takes === "files"} onChange={take} />
    </>
  );
}
