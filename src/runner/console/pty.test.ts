import { expect, test } from "vitest";
import { describeWith, needs } from "../../../test/support/peers.ts";
import { systemClock } from "../../base/clock.ts";
import { findProgram } from "../../base/programs.ts";
import { Pty } from "./pty.ts";

const only =
  (...names: string[]) =>
  (name: string) =>
    names.includes(name) ? findProgram(name) : undefined;

describeWith([needs.file("/proc/self"), needs.program("perl"), needs.python("python3")], "a terminal", () => {
  test.for(["perl", "python3"])("is made with %s alone", async (language) => {
    const pty = await Pty.open(systemClock, only(language, "setsid", "stty"));
    let shown = "";
    const pipe = pty.readInto((chunk) => {
      shown += chunk;
    });
    pty.resize({ rows: 5, columns: 70 });
    const end = await pty.run(
      "/bin/sh",
      ["-c", "stty size </dev/tty; exit 3"],
      { cwd: "/", env: process.env },
      () => {},
    );
    pty.close();
    pipe.close();
    expect([end.exitCode, shown]).toEqual([3, "5 70\r\n"]);
  });

  test("says what a node lacks", async () => {
    await expect(Pty.open(systemClock, only("setsid", "stty"))).rejects.toThrow("it needs perl or python3");
    await expect(Pty.open(systemClock, only("perl"))).rejects.toThrow("setsid and stty");
  });
});
