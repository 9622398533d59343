// What operators may ask about plugins, and what they are told, against a real `drover up`.

import { chmodSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { drover, droverJson } from "./support/drover.ts";
import { scratchDir } from "./support/scratch.ts";
import { serveHttp, startUp } from "./support/site-peers.ts";
import { eventually } from "./support/wait.ts";

/** An unchanged Nagios plugin. Gives its folder. */
function nagiosPlugin(name: string, script: string, manifest = ""): string {
  const files = {
    [`${name}/check`]: `#!/bin/sh\n${script}\n`,
    [`${name}/plugin.yaml`]: `nagios: [./check]\n${manifest}`,
  };
  const dir = join(scratchDir(files), name);
  chmodSync(join(dir, "check"), 0o755);
  return dir;
}

async function startSite(config: object = {}, home = scratchDir()) {
  const up = await startUp({ agent: { plugins: "root", plugin_dir: join(home, "plugins") }, ...config }, home);
  const { env } = up;
  await eventually(async () =>
    expect(await droverJson(["node", "list"], { env })).toMatchObject([{ health: "healthy" }]),
  );
  return {
    up,
    plugin: (...words: string[]) => drover(["plugin", ...words], { env }),
    json: (...words: string[]) => droverJson(["plugin", ...words], { env }),
  };
}

test("wrong orders are refused with their cause, and leave nothing behind", async () => {
  const { plugin, json, up } = await startSite({ groups: { gpu: "g[1-4]" }, head_plugins: "refuse" });
  const good = nagiosPlugin("licence", "echo OK");
  const refusals: [string[], RegExp][] = [
    [["add", nagiosPlugin("health", "echo OK")], /health is the name of a built-in plugin/],
    [["add", nagiosPlugin("run-checks", "echo OK")], /built-in plugin/],
    [["add", nagiosPlugin("needy", "echo OK", "parameters: { user: { type: text } }")], /on n1, the parameter user/],
    [["add", join(good, "absent")], /no such folder/],
    [["add", good, "--nodes", "n[1-3]"], /no such node: n\[2-3\]/],
    [["add", good, "--group", "gpus"], /did you mean "gpu"/],
    [["add", good, "--group", "gpu"], /no node can be a canary .*--canary 0/],
    [["add", good, "--canary", "n2"], /n2 cannot be a canary/],
    [["add", good, "--head"], /the head refuses plugins/],
    [["rollback", "licence"], /no plugin called licence/],
  ];
  for (const [words, message] of refusals) {
    expect(await plugin(...words), words.join(" ")).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(message),
    });
  }
  const { token } = await droverJson(["token", "create", "bob", "--role", "user"], { env: up.env });
  const asUser = await drover(["plugin", "add", good], { env: { DROVER_URL: up.url, DROVER_TOKEN: token } });
  expect(asUser).toMatchObject({ status: 1, stderr: expect.stringContaining("needs the role operator") });
  expect(await json("list")).toEqual([]);
});

test("the usual soak outlasts the deadline of a canary that answers once and then hangs", async () => {
  const { plugin } = await startSite();
  const mark = join(scratchDir(), "answered");
  const script = `[ -e ${mark} ] && sleep 600; touch ${mark}; echo OK`;
  const { status, stdout, stderr } = await plugin("add", nagiosPlugin("licence", script, "deadline: 4s"));
  expect(stdout + stderr).toMatch(/is stopped: .*gave no answer to "sample" within 4s/);
  expect(status).toBe(1);
});

test("a roll-out can be cancelled, one that is stopped is told of, and all is there after a restart", async () => {
  const chat: string[] = [];
  const hook = await serveHttp((_, body, response) => response.end(String(chat.push(body))));
  const notify = { group_wait: "200ms", receivers: [{ name: "chat", webhook: hook, format: "slack" }] };
  const { plugin, json, up } = await startSite({ notify });
  const dir = nagiosPlugin("licence", "echo OK");
  const running = (version: number) => [{ nodes: "n1", version, state: "running" }];

  await json("add", dir, "--register-only");
  expect(await json("list")).toMatchObject([{ name: "licence", latest: 1, running: [] }]);
  expect(await json("add", dir, "--canary", "0")).toMatchObject({ version: 1, running: running(1) });
  expect((await plugin("rollback", "licence")).stderr).toMatch(/no release before version 1/);

  writeFileSync(join(dir, "notes"), "");
  await json("add", dir, "--soak", "1h", "--no-wait");
  expect((await plugin("restart", "licence")).stderr).toMatch(/version 2 of licence is being rolled out/);
  expect(await json("rollback", "licence")).toMatchObject({ running: running(1) });
  expect((await plugin("rollback", "licence", "--to", "2")).stderr).toMatch(/not an earlier one/);
  expect(await json("rollback", "licence", "--to", "1")).toMatchObject({ message: "licence is at version 1 already" });

  rmSync(join(dir, "notes"));
  writeFileSync(join(dir, "check"), "#!/bin/sh\necho no server; exit 2\n");
  expect((await plugin("add", dir, "--soak", "1h")).status).toBe(1);
  await eventually(() => expect(chat.join()).toMatch(/licence version 3 is stopped: .*no server.*back to version 1/));
  expect(await json("restart", "licence")).toMatchObject({ running: running(1) });

  up.signal("SIGKILL");
  await up.exited;
  const again = await startSite({}, up.home);
  await eventually(async () => expect(await again.json("list")).toMatchObject([{ latest: 3, running: running(1) }]));
  const { history } = await again.json("list", "licence");
  expect(
    history
      .map(({ action }) => action)
      .reverse()
      .join(" "),
  ).toBe("register assign register canary stop register canary stop restart");
  await again.json("remove", "licence");
  expect(await again.json("remove", "licence")).toMatchObject({ message: "licence is removed already" });
  const types = await again.json("types");
  expect(types.find(({ name }) => name === "metric.licence")).toMatchObject({ producers: ["licence"], inUse: false });
});
