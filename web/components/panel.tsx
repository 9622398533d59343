// The boxes that pages are built from.

import type { ComponentChildren, VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { formatNumber } from "../data/format.ts";
import type { Resource } from "../data/use-resource.ts";

const ROWS_AT_A_TIME = 50;

interface Content {
  children?: ComponentChildren;
}

/** The page's heading, which also names the browser's tab. */
export function PageTitle({ title }: { title: string }): VNode {
  useEffect(() => {
    document.title = `${title} · Drover`;
  }, [title]);
  return <h1>{title}</h1>;
}

/** The heading with a line about the page, and the page's buttons. */
export function PageHead({ title, about, children }: Content & { title: string; about?: ComponentChildren }): VNode {
  return (
    <div class="page-head">
      <PageTitle title={title} />
      <span class="muted">{about}</span>
      <div class="tools">{children}</div>
    </div>
  );
}

/** `title` names the region. It is also the heading, unless a shorter one is given. */
export function Panel(props: Content & { title: string; heading?: string; tools?: ComponentChildren }): VNode {
  return (
    <section class="panel" aria-label={props.title}>
      <div class="panel-head">
        <h2>{props.heading ?? props.title}</h2>
        {props.tools && <div class="tools">{props.tools}</div>}
      </div>
      {props.children}
    </section>
  );
}

/** One headline figure with a line of explanation. */
export function Stat({ label, value, children }: Content & { label: string; value: string }): VNode {
  return (
    <section class="stat" aria-label={label}>
      <span class="stat-label">{label}</span>
      <strong>{value}</strong>
      {children}
    </section>
  );
}

/** A term of a `dl`, left out where it has no value. */
export function Item({ term, value }: { term: string; value: VNode | string | null }): VNode | null {
  if (!value) return null;
  return (
    <div>
      <dt>{term}</dt>
      <dd>{value}</dd>
    </div>
  );
}

/** A bar that repeats a percentage which is written beside it. */
export function Meter({ percent }: { percent: number | null | undefined }): VNode {
  return (
    <span class="meter" aria-hidden="true">
      <span style={{ width: `${Math.min(100, percent ?? 0)}%` }} />
    </span>
  );
}

export function Table({ columns, children }: Content & { columns: readonly string[] }): VNode {
  return (
    <div class="table-scroll">
      <table>
        <thead>
          <tr>
            {columns.map((column) => (
              <th key={column}>{column}</th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}

export function Notice({ tone, children }: Content & { tone: "ok" | "warning" | "critical" }): VNode {
  return (
    <p class={`notice is-${tone}`} role={tone === "ok" ? "status" : "alert"}>
      {children}
    </p>
  );
}

/** Stands where content is still loading, or where there is none. */
export function Placeholder({ children }: Content): VNode {
  return <p class="placeholder">{children}</p>;
}

/** Stands in for what has not been fetched, or says that what is shown could not be refreshed. */
export function Fetching({ of: { body, error } }: { of: Resource<unknown> }): VNode | null {
  if (error) return <Notice tone="critical">{body === undefined ? error : `This may be out of date. ${error}`}</Notice>;
  return body === undefined ? <Placeholder>Loading…</Placeholder> : null;
}

interface ListingProps<Item> {
  of: Resource<readonly Item[]>;
  empty?: string;
  /** How many rows to start with, where more follows on the page. */
  first?: number;
  /** Gives an item's `li`. */
  children: (item: Item) => VNode;
}

/** Fetched items as rows, a screenful at a time. */
export function Listing<Item>({ of, empty, first = ROWS_AT_A_TIME, children }: ListingProps<Item>): VNode {
  const [shown, setShown] = useState(first);
  const hidden = (of.body?.length ?? 0) - shown;
  return (
    <>
      <Fetching of={of} />
      {of.body?.length === 0 && <Placeholder>{empty}</Placeholder>}
      <ul class="rows">{of.body?.slice(0, shown).map(children)}</ul>
      {hidden > 0 && (
        <button type="button" class="more" onClick={() => setShown(shown + ROWS_AT_A_TIME)}>
          Show more ({formatNumber(hidden)})
        </button>
      )}
    </>
  );
}

export function DeadEnd({ title, children }: Content & { title: string }): VNode {
  return (
    <div class="dead-end">
      <PageTitle title={title} />
      <p>{children}</p>
      <a href="#/">Go to the overview</a>
    </div>
  );
}
