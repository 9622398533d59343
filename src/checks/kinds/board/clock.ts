// A limit on how far the node's clock is from its source of time.

import { duration } from "../../../base/config-values.ts";
import { type ClockState, TimeService } from "../../../sensors/node/board/time-service.ts";
import {
  type CheckKind,
  checkKind,
  critical,
  notPresent,
  ok,
  unknown,
  type Verdict,
  warning,
} from "../../check-kind.ts";

const SHARE_MS = 5000;
const SERVICES = "chronyd, ntpd or systemd-timesyncd";

export const clockCheck: CheckKind = checkKind(
  "clock",
  () => ({ max_offset: duration.optional() }),
  ({ max_offset }) => ({
    pace: { everyMs: 60_000, clearAfter: 1 },
    start({ machine }) {
      const time = machine.shared(TimeService);
      const read = time.poll.reader(SHARE_MS);
      return () => {
        if (time.isPresent()) return read().then((state) => judge(state, (max_offset ?? 1000) / 1000));
        return max_offset === undefined ? notPresent(SERVICES) : unknown(`there is no ${SERVICES} to ask`);
      };
    },
  }),
);

function judge({ service, offsetSeconds }: ClockState, limitSeconds: number): Verdict {
  // A time server that is down does this to every node at once, and their clocks stay good for days.
  if (offsetSeconds === undefined) return warning(`${service} is not synchronised`);
  const size = Math.abs(offsetSeconds);
  const said = `the clock is ${Number(size.toFixed(6))}s ${offsetSeconds < 0 ? "behind" : "ahead"}, says ${service}`;
  return size > limitSeconds ? critical(`${said} (limit ${limitSeconds}s)`) : ok(said);
}
