// Trades a pasted token, or a pasted sign-in link, for a session.

import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { messageOf } from "../../src/base/errors.ts";
import { Notice, PageTitle } from "../components/panel.tsx";
import { checkSession, RefusalError, signIn } from "../data/api.ts";

export function SignInPage({ expired }: { expired: boolean }): VNode {
  const [pasted, setPasted] = useState("");
  const [failure, setFailure] = useState("");
  // A link opened in another tab signs this one in too.
  useEffect(() => {
    const check = (): void => void checkSession().catch(() => undefined);
    addEventListener("focus", check);
    return () => removeEventListener("focus", check);
  }, []);

  async function submit(event: Event): Promise<void> {
    event.preventDefault();
    try {
      await signIn(/[?&]token=([^&#\s]+)/.exec(pasted)?.[1] ?? pasted.trim());
    } catch (error) {
      const refused = error instanceof RefusalError && error.status === 401;
      setFailure(refused ? "That token is wrong, expired or revoked." : messageOf(error));
    }
  }

  return (
    <main class="sign-in">
      <form class="panel" onSubmit={submit}>
        <img src="icon.svg" alt="" width={40} height={40} />
        <PageTitle title="Sign in" />
        {expired && (
          <Notice tone="warning">
            Your session has ended. If Drover has restarted, open the new link that it printed.
          </Notice>
        )}
        <p class="muted">
          Run <code>drover login</code> on the head. It prints a link that signs you in. Or paste a token here.
        </p>
        <label>
          Token
          <input
            type="password"
            required
            autocomplete="off"
            onInput={(event) => setPasted(event.currentTarget.value)}
          />
        </label>
        {failure && <Notice tone="critical">{failure}</Notice>}
        <button type="submit" class="primary">
          Sign in
        </button>
      </form>
    </main>
  );
}
