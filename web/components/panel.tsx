// The boxes that pages are built from.

import type { ComponentChildren, VNode } from "preact";
import { useEffect } from "preact/hooks";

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

export function DeadEnd({ title, children }: Content & { title: string }): VNode {
  return (
    <div class="dead-end">
      <PageTitle title={title} />
      <p>{children}</p>
      <a href="#/">Go to the overview</a>
    </div>
  );
}
