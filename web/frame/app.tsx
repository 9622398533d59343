// Shows the sign-in page or the frame, once the head has said who is here.

import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { Placeholder } from "../components/panel.tsx";
import { checkSession, session } from "../data/api.ts";
import { useCell } from "../data/cell.ts";
import { RETRY_MS } from "../data/live.ts";
import { SignInPage } from "../pages/sign-in-page.tsx";
import { Frame } from "./frame.tsx";

export function App(): VNode {
  const current = useCell(session);
  const [failures, setFailures] = useState(0);
  useEffect(() => {
    if (current.kind !== "unchecked") return;
    const check = (): Promise<void> => checkSession().catch(() => setFailures(failures + 1));
    const timer = setTimeout(check, failures === 0 ? 0 : RETRY_MS);
    return () => clearTimeout(timer);
  }, [current, failures]);

  if (current.kind === "signed-in") return <Frame identity={current.identity} />;
  if (current.kind === "signed-out") return <SignInPage expired={current.expired} />;
  return <Placeholder>{failures === 0 ? "Loading…" : "The head does not answer. Trying again…"}</Placeholder>;
}
