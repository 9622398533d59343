// The fields of dialogs and filters.

import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { useCell } from "../data/cell.ts";
import type { NodeChoice } from "../data/nodes.ts";
import { changeQuery, place } from "../frame/location.ts";
import { Choice } from "./choice.tsx";

const HOUR_MS = 3_600_000;
const HOURS = [
  ["1", "1 hour"],
  ["4", "4 hours"],
  ["24", "1 day"],
  ["168", "1 week"],
] as const;

interface TextFieldProps {
  label: string;
  value: string;
  onInput: (value: string) => void;
  optional?: boolean;
  example?: string;
  maxLength?: number;
  error?: string;
}

export function TextField(props: TextFieldProps): VNode {
  const { label, value, onInput, optional, example, maxLength = 200, error } = props;
  return (
    <div>
      <label>
        <span>
          {label} {optional && <span class="muted">(optional)</span>}
        </span>
        <input
          required={!optional}
          pattern={optional ? undefined : ".*\\S.*"}
          maxLength={maxLength}
          placeholder={example && `e.g. ${example}`}
          aria-invalid={error !== undefined}
          value={value}
          onInput={(event) => onInput(event.currentTarget.value)}
        />
      </label>
      <p class="alarm" aria-live="polite">
        {error}
      </p>
    </div>
  );
}

export function NodesField(props: { choice: NodeChoice; onInput: (text: string) => void; optional?: boolean }): VNode {
  const { choice, ...rest } = props;
  // A browser cuts what is pasted to the field's length, and half a hostlist can name other nodes.
  const unlimited = 10_000_000;
  return (
    <TextField
      label="Nodes"
      example="n[01-16]"
      maxLength={unlimited}
      value={choice.text}
      error={choice.error}
      {...rest}
    />
  );
}

export function HoursField({ ms, onChange }: { ms: number; onChange: (ms: number) => void }): VNode {
  const value = String(ms / HOUR_MS);
  return <Choice label="For" value={value} options={HOURS} onChange={(hours) => onChange(Number(hours) * HOUR_MS)} />;
}

export function Checkbox(props: { label: string; checked: boolean; onChange: (checked: boolean) => void }): VNode {
  return (
    <label class="checkbox">
      <input
        type="checkbox"
        checked={props.checked}
        onChange={(event) => props.onChange(event.currentTarget.checked)}
      />
      {props.label}
    </label>
  );
}

/** Keeps its text in the address, as `find`. */
export function NodeFilter(): VNode {
  const { find = "" } = useCell(place).query;
  const keep = (text: string): void => changeQuery({ find: text });
  return <SearchField label="Filter nodes" hint="Filter: text or n[01-16]" value={find} onInput={keep} />;
}

/** Applies on Enter or on leaving the field, since half a hostlist is an error. */
export function TextFilter(props: {
  label: string;
  name: string;
  value?: string;
  example: string;
  list?: string;
}): VNode {
  const { label, name, value = "", example, list } = props;
  const [draft, setDraft] = useState(value);
  useEffect(() => setDraft(value), [value]);
  return (
    <label class="field">
      <span>{label}</span>
      <input
        value={draft}
        onInput={(event) => setDraft(event.currentTarget.value)}
        placeholder={`e.g. ${example}`}
        list={list}
        spellcheck={false}
        onChange={(event) => changeQuery({ [name]: event.currentTarget.value.trim() })}
      />
    </label>
  );
}

interface SearchFieldProps {
  label: string;
  hint: string;
  value: string;
  onInput: (text: string) => void;
}

export function SearchField({ label, hint, value, onInput }: SearchFieldProps): VNode {
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={hint}
      spellcheck={false}
      value={value}
      onInput={(event) => onInput(event.currentTarget.value)}
    />
  );
}
