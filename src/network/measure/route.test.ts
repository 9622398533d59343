import { expect, test } from "vitest";
import { describeWith, needs } from "../../../test/support/peers.ts";
import { TRACERS } from "../settings.ts";
import { hasChanged, parseRoute, traceRoute } from "./route.ts";

const TRACEPATH = ` 1?: [LOCALHOST]                      pmtu 1500
 1:  192.0.2.1                                             0.412ms
 1:  192.0.2.1                                             0.301ms
 2:  no reply
 3:  2001:db8::7                                           9.120ms asymm  4
 4:  no reply
     Too many hops: pmtu 1500
`;
const TRACEROUTE = `traceroute to 192.0.2.9 (192.0.2.9), 30 hops max, 60 byte packets
 1  192.0.2.1  0.412 ms
 2  *
 3  2001:db8::7  9.120 ms !X
 4  *
`;

test.each([TRACEPATH, TRACEROUTE])("silent hops are kept between those that answer (%#)", (output) => {
  expect(parseRoute(output)).toEqual(["192.0.2.1", null, "2001:db8::7"]);
});

test.each([
  [[], ["a", "z"], false],
  [["a"], ["a", "b", "z"], false],
  [["a", null, "z"], ["a", "z"], true],
  [["a", "z"], ["a", null, "z"], true],
])("from %j to %j is a change: %s", (before, now, changed) => expect(hasChanged(before, now)).toBe(changed));

describeWith(TRACERS.map(needs.program), "the real tools", () => {
  test.each(TRACERS)("%s", async (tracer) => expect(await traceRoute("127.0.0.1", tracer)).toEqual(["127.0.0.1"]));
});
