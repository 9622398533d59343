// A network interface exists, and its link is up, fast enough, of the right MTU and steady.

import { count, flag, parsedValue } from "../../../base/config-values.ts";
import { InputError } from "../../../base/errors.ts";
import { plural } from "../../../base/text.ts";
import { EthernetReader } from "../../../sensors/node/fabric/ethernet.ts";
import { type CheckKind, checkKind, critical, ok, unknown, type Verdict } from "../../check-kind.ts";
import { beyond, gravest, RecentGrowth, windowKey } from "./findings.ts";

const USUAL_MAX_FLAPS = 2;
// A bond loses speed with a member, while its own link stays as it was.
const SPEED_AGE_MS = 60_000;

export const ethernetCheck: CheckKind = checkKind(
  "ethernet",
  () => ({
    interface: parsedValue("the name of an interface, such as eth0", (typed) =>
      /^(?!\.\.?$)[^\s/]{1,64}$/.test(typed.trim()) ? typed.trim() : undefined,
    ),
    link: flag.optional(),
    speed: parsedValue("a speed such as 25G, or 1000 for Mb/s", parseMegabits).optional(),
    mtu: count.optional(),
    max_flaps: count.optional(),
    window: windowKey(),
  }),
  ({ interface: name, link: linked = true, speed, mtu, max_flaps, window }) => {
    if (!linked && (speed !== undefined || max_flaps !== undefined)) {
      throw new InputError("speed and max_flaps need a link; leave out link: false");
    }
    return {
      start({ machine }, control) {
        const reader = machine.shared(EthernetReader);
        const recent = new RecentGrowth(window);
        const flapLimit = { given: max_flaps, usual: USUAL_MAX_FLAPS, windowMs: recent.windowMs };
        control.onClear(() => recent.forget());
        control.onRepair(() => recent.forget());
        return () => {
          if (!reader.exists(name)) return critical(`there is no interface ${name}`);
          if (!linked && mtu === undefined) return ok(`${name} exists`);
          const link = reader.link(name);
          if (link === undefined) return unknown(`/sys/class/net/${name}/operstate is absent`);
          const findings: Verdict[] = [];
          if (mtu !== undefined && link.mtu !== mtu) {
            const unread = unknown(`/sys/class/net/${name}/mtu holds no number`);
            findings.push(link.mtu >= 0 ? critical(`${name} has an MTU of ${link.mtu} (expected ${mtu})`) : unread);
          }
          if (!linked) return gravest(findings, `${name} exists`);
          const flaps = Math.ceil(recent.note(name, link.carrierChanges, machine.clock.monotonic()) / 2);
          if (!link.up) return critical(`the link of ${name} is ${link.state}`);
          findings.push(...beyond(flaps, flapLimit, `${name} lost its link ${plural(flaps, "time")}`));
          if (speed === undefined) return gravest(findings, `${name} is up`);
          return reader.megabits(name, link, SPEED_AGE_MS).then((megabits) => {
            const running = `${name} runs at ${formatSpeed(megabits)}`;
            if (Number.isNaN(megabits)) findings.push(unknown(`the driver of ${name} reports no speed`));
            if (megabits < speed) findings.push(critical(`${running} (minimum ${formatSpeed(speed)})`));
            return gravest(findings, running);
          });
        };
      },
    };
  },
);

function parseMegabits(typed: string): number | undefined {
  const [, amount, prefix] = /^(\d+(?:\.\d+)?) *(?:([mg])(?:b|bps|b\/s|bit\/s)?)?$/i.exec(typed.trim()) ?? [];
  const megabits = Number(amount) * (prefix?.toLowerCase() === "g" ? 1000 : 1);
  return megabits > 0 ? megabits : undefined;
}

function formatSpeed(megabits: number): string {
  return megabits >= 1000 ? `${megabits / 1000} Gb/s` : `${megabits} Mb/s`;
}
