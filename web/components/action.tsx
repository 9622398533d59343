// Buttons that act. Those whose role does not allow it do not see them, and they are disabled while the head is out of reach.

import { type ComponentChildren, createContext, type VNode } from "preact";
import { useContext, useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { type Act, attempt, type Outcome } from "../data/actions.ts";
import { isOperator, isUser, session } from "../data/api.ts";
import { Cell, useCell } from "../data/cell.ts";
import { useSite } from "../data/live.ts";
import { Icon } from "./icon.tsx";
import { Notice } from "./panel.tsx";

const SUCCESS_SHOWN_MS = 10_000;

/** Kept apart from the button, which an action often removes from the page. */
const announced = new Cell<Outcome | undefined>(undefined);

/** What came of the latest action. All but a full success stays until it is dismissed. */
export function Announcement(): VNode | null {
  const outcome = useCell(announced);
  useEffect(() => {
    if (!outcome?.ok || outcome.partly) return;
    const timer = setTimeout(() => announced.set(undefined), SUCCESS_SHOWN_MS);
    return () => clearTimeout(timer);
  }, [outcome]);
  if (!outcome) return null;
  const tone = outcome.partly ? "warning" : "ok";
  return (
    <section class="announcement" aria-label="Outcome">
      <Notice tone={outcome.ok ? tone : "critical"}>{outcome.message}</Notice>
      <button type="button" class="plain" aria-label="Dismiss" onClick={() => announced.set(undefined)}>
        <Icon name="cross" />
      </button>
    </section>
  );
}

export function useOffline(): boolean {
  return useCell(useSite().feed.connection).kind !== "live";
}

/** Acts at once. */
export function ActionButton({ label, hint, act }: { label: string; hint?: string; act: Act }): VNode | null {
  const offline = useOffline();
  const [busy, setBusy] = useState(false);
  if (!isOperator(useCell(session))) return null;

  async function press(): Promise<void> {
    if (busy) return;
    setBusy(true);
    announced.set(await attempt(act));
    setBusy(false);
  }
  return (
    <button type="button" disabled={offline} title={hint} aria-busy={busy} onClick={press}>
      {label}
    </button>
  );
}

/** Opens its child, which is a `Confirmation` or renders one. What was typed there goes when it closes. */
export function DialogButton(props: { label: string; forUsers?: boolean; children: ComponentChildren }): VNode | null {
  const offline = useOffline();
  const [open, setOpen] = useState(false);
  const mayAct = props.forUsers ? isUser : isOperator;
  if (!mayAct(useCell(session))) return null;
  return (
    <>
      <button type="button" disabled={offline} onClick={() => setOpen(true)}>
        {props.label}…
      </button>
      {open && <Closing.Provider value={() => setOpen(false)}>{props.children}</Closing.Provider>}
    </>
  );
}

const Closing = createContext(() => {});

interface ConfirmationProps {
  /** The words on the button that confirms. They are also the question, unless there is a `heading`. */
  title: string;
  heading?: string;
  act: Act;
  /** It can stop machines or jobs: the button is red. */
  grave?: boolean;
  /** The words on the button that does nothing, where "Cancel" would mislead. */
  back?: string;
  /** What is typed cannot be sent yet. */
  incomplete?: boolean;
  children: ComponentChildren;
}

/** Stays open when the head refuses, with the cause and with what was typed. */
export function Confirmation(props: ConfirmationProps): VNode {
  const { title, heading, act, grave, back = "Cancel", incomplete, children } = props;
  const onClose = useContext(Closing);
  const offline = useOffline();
  const dialog = useRef<HTMLDialogElement>(null);
  const [busy, setBusy] = useState(false);
  const [refusal, setRefusal] = useState<string>();
  useLayoutEffect(() => dialog.current?.showModal(), []);

  async function submit(event: Event): Promise<void> {
    event.preventDefault();
    if (busy) return;
    setBusy(true);
    setRefusal(undefined);
    const outcome = await attempt(act);
    setBusy(false);
    if (!outcome.ok && dialog.current?.open) return setRefusal(outcome.message);
    dialog.current?.close();
    announced.set(outcome);
  }

  return (
    <dialog ref={dialog} class="panel" aria-label={heading ?? title} onClose={onClose}>
      <form onSubmit={submit}>
        <h2>{heading ?? `${title}?`}</h2>
        {children}
        {refusal && <Notice tone="critical">{refusal}</Notice>}
        <div class="tools">
          {busy && <span class="muted">Working…</span>}
          <button type="button" onClick={() => dialog.current?.close()}>
            {busy ? "Close" : back}
          </button>
          <button type="submit" class={grave ? "primary grave" : "primary"} disabled={offline || incomplete}>
            {title}
          </button>
        </div>
      </form>
    </dialog>
  );
}
