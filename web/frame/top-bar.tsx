// Navigation, the state of the connection, the theme and signing out.

import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { messageOf } from "../../src/base/errors.ts";
import type { Identity } from "../../src/contracts/api.ts";
import { Icon } from "../components/icon.tsx";
import { Notice } from "../components/panel.tsx";
import { signOut } from "../data/api.ts";
import { useCell } from "../data/cell.ts";
import type { Connection } from "../data/live.ts";
import { ROUTES } from "../routes.tsx";
import { theme, toggleTheme } from "./theme.ts";

const CONNECTION_WORDS = { connecting: "Connecting", live: "Live", lost: "Offline" };

export function TopBar(props: { identity: Identity; connection: Connection; path: string }): VNode {
  const { identity, connection, path } = props;
  const dark = useCell(theme) === "dark";
  const themeLabel = dark ? "Switch to light theme" : "Switch to dark theme";
  const [failure, setFailure] = useState("");
  return (
    <>
      <header class="bar">
        <span class="brand">
          <img src="icon.svg" alt="" width={24} height={24} />
          <span>Drover</span>
        </span>
        <nav aria-label="Pages">
          {ROUTES.filter((route) => route.label).map((route) => (
            <a
              key={route.path}
              href={`#${route.path}`}
              aria-current={`${path}/`.startsWith(`${route.path}/`) ? "page" : undefined}
            >
              {route.label}
            </a>
          ))}
        </nav>
        <span class={`connection ${connection.kind}`} role="status" aria-label="Connection">
          {CONNECTION_WORDS[connection.kind]}
        </span>
        <span class="who" title={`${identity.name} · ${identity.role}`}>
          {identity.name} · {identity.role}
        </span>
        <button type="button" class="plain" aria-label={themeLabel} title={themeLabel} onClick={toggleTheme}>
          <Icon name={dark ? "sun" : "moon"} />
        </button>
        <button
          type="button"
          class="plain"
          aria-label="Sign out"
          title="Sign out"
          onClick={() => signOut().catch((error) => setFailure(messageOf(error)))}
        >
          <Icon name="leave" />
        </button>
      </header>
      {failure && <Notice tone="critical">You are still signed in. {failure}</Notice>}
    </>
  );
}
