// Steps that cannot work are refused when the configuration is read.

import { expect, test } from "vitest";
import { scratchDir } from "../../test/support/scratch.ts";
import { loadConfig } from "./config.ts";

const read = (text: string) => loadConfig(scratchDir({ "drover.yaml": text }), undefined);
const ladder = (check: string, step: string) => `checks:\n  - { id: a, check: ${check}, repair: [${step}] }`;

test.each([
  [ladder("load, max_one: 9", "restart-service"), /drover.yaml:2:48: .*this check names no service/],
  [ladder("process, name: sshd", "kill-process"), "kill-process needs a check that names processes"],
  [ladder("process, name: sshd", "remount"), "remount needs a filesystem or nfs check"],
  [ladder("nfs", "mount"), "mount needs a filesystem or nfs check with a mount"],
  [ladder("stray", "reset-gpu"), "reset-gpu needs a gpu or kernel-log check"],
  [ladder("stray", "run-command"), "run-command needs a command"],
  [ladder("stray", "{ step: renice-process, options: -5 }"), "a niceness from 0 to 20"],
  [ladder("stray", "{ step: clean-up, service: x }"), "service is for restart-service"],
  [ladder("stray", "{ step: reboot, clears: true }"), "clears is for steps on the node"],
  [ladder("stray", "{ step: start-service, service: reboot }"), "reboot would stop the machine"],
  [ladder("stray", "{ step: start-service, service: poweroff.target }"), "is not the name of a service"],
  [ladder("stray", "{ step: stop-service, service: --all }"), "is not the name of a service"],
  [ladder("service, name: lmgrd, host: licences, port: 1", "restart-service"), "this check names no service"],
  [`head_${ladder("stray", "reboot")}`, "the head does not stop its own machine"],
  ["repair:\n  checks:\n    Tmp-Space: { steps: [reset-gpu] }", /drover.yaml:3:\d+: .*reset-gpu needs/],
  ["repair: { checks: { gpu: { steps: [{ step: reset-gpu, clears: true }] } } }", "clears belongs in the check's own"],
  ["agent: { refuse_steps: [remont] }", 'did you mean "remount"'],
  ["agent: { clean_up: { folders: [/home/] } }", "no folder for temporary files"],
  ["agent: { reboot: [] }", /reboot: expected/],
  ["agent: { shutdown: true }", /:1:20: shutdown: expected a program and its arguments/],
  ["agent: { reboot: [shutdown -r now] }", "expected a program and its arguments"],
  ["agent: { shutdown: sync; poweroff }", /:1:20: shutdown: no shell reads this/],
  ["agent: { clean_up: { folders: [/tmp/*] } }", "list each folder"],
  ["agent:\n  clean_up:\n    keep_users: ann, bob", /:3:17: keep_users: .*such as \[ann, bob\]/],
  [ladder("stray", "{ step: reboot, grace: 2h }"), "grace needs jobs: requeue or jobs: cancel"],
  [ladder("stray", "{ step: reboot, retry: 2 }"), 'unknown key "retry"; the keys here are step, service,'],
  [ladder("stray", "{ step: reboot, dedline: 2m }"), 'did you mean "deadline"'],
])("%s is refused", (text, cause) => {
  expect(() => read(text)).toThrow(cause);
});

test("steps that fit are taken, for default checks too", () => {
  const scoped = "repair: { checks: { a: { steps: [start-service] }, gpu: { steps: [reset-gpu, reboot] } } }";
  const config = read(
    `${ladder("process, name: sshd", "restart-service")}\n${scoped}\nagent: { reboot: shutdown -r now }`,
  );
  expect(config.checks[0]?.repair).toEqual([{ step: "restart-service" }]);
  expect(config.agent.reboot).toEqual(["shutdown", "-r", "now"]);
});
