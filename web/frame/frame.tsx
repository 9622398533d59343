// What surrounds every page: the top bar, the banners, the stream, and the warning when the stream is lost.

import type { VNode } from "preact";
import { useEffect, useErrorBoundary, useMemo, useRef } from "preact/hooks";
import { messageOf } from "../../src/base/errors.ts";
import type { Identity } from "../../src/contracts/api.ts";
import { Announcement } from "../components/action.tsx";
import { DeadEnd, Notice, Placeholder } from "../components/panel.tsx";
import { useCell } from "../data/cell.ts";
import { formatTime } from "../data/format.ts";
import { LiveContext, LiveFeed } from "../data/live.ts";
import { SiteWorkContext, useFetchedSiteWork } from "../data/site-work.ts";
import { ROUTES } from "../routes.tsx";
import { Banners } from "./banners.tsx";
import { matchPath, place } from "./location.ts";
import { TopBar } from "./top-bar.tsx";

export function Frame({ identity }: { identity: Identity }): VNode {
  const feed = useMemo(() => new LiveFeed(), []);
  useEffect(() => feed.start(), [feed]);
  const site = useCell(feed.site);
  const connection = useCell(feed.connection);
  const live = useMemo(() => site && { ...site, feed }, [site, feed]);

  const { path } = useCell(place);
  const main = useRef<HTMLElement>(null);
  const shownPath = useRef(path);
  useEffect(() => {
    if (shownPath.current === path) return;
    shownPath.current = path;
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [path]);

  return (
    <LiveContext.Provider value={live}>
      <button type="button" class="skip" onClick={() => main.current?.focus()}>
        Skip to content
      </button>
      <div class="top">
        <TopBar identity={identity} connection={connection} path={path} />
        {connection.kind === "lost" && (
          <Notice tone="warning">
            <strong>No connection to the head.</strong>{" "}
            {site && connection.heardAt && `This page shows how things were at ${formatTime(connection.heardAt)}. `}
            Reconnecting…
          </Notice>
        )}
      </div>
      <main ref={main} tabIndex={-1} class={connection.kind === "live" ? undefined : "stale"}>
        {site ? <Content path={path} /> : <Placeholder>Loading…</Placeholder>}
      </main>
      <Announcement />
      {site && (
        <footer>
          Drover {site.status.version} · <a href="api/v1/openapi.json">API description</a>
        </footer>
      )}
    </LiveContext.Provider>
  );
}

function Content({ path }: { path: string }): VNode {
  return (
    <SiteWorkContext.Provider value={useFetchedSiteWork()}>
      <Banners />
      <CurrentPage key={path} path={path} />
    </SiteWorkContext.Provider>
  );
}

function CurrentPage({ path }: { path: string }): VNode {
  const [error] = useErrorBoundary((cause) => console.error(cause));
  if (error) return <DeadEnd title="This page failed">{messageOf(error)}. Reloading may help.</DeadEnd>;
  for (const route of ROUTES) {
    const segments = matchPath(route.path, path);
    if (segments) return route.page(...segments);
  }
  return <DeadEnd title="Page not found">The dashboard has no page at this address.</DeadEnd>;
}
