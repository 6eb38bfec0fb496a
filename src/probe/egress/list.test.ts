import { expect, it } from "vitest";
import { closedSpec } from "../../../test/support/contract.js";
import { parseTarget, type Target } from "../../envelope/target.js";
import { listEgressProbes } from "./list.js";

it.each([
  [[], "name address dns ipv6"],
  [["a.test"], "allow:a.test name address port dns ipv6"],
  [["a.test:*", "a.test:22"], "allow:a.test:* allow:a.test:22 name address dns ipv6"],
  [["*.a.test", "192.0.2.0/24"], "name address dns ipv6"],
  [["*"], "open"],
  [["*", "a.test"], "allow:a.test open"],
  [["*:443"], "open port"],
])("the probes for %j are %s", (entries, expected) => {
  const egress = entries.map((entry) => parseTarget(entry) as Target);
  expect(listEgressProbes(closedSpec({ egress })).map(({ check }) => check)).toEqual(
    expected.split(" ").map((name) => `egress:${name}`),
  );
});

const ruled = (host: string, port = 443) => ({ host, port, method: "GET", path: "/**" });
const brokered = [
  { name: "KEY", host: "in.a.test", port: 443, header: "x-key", scheme: "raw" as const },
];

it.each([
  [{ requests: [ruled("a.test"), ruled("a.test", 8444)] }, "a.test:443 a.test:8444"],
  [{ requests: [ruled("in.a.test")], brokered }, "in.a.test:443"],
  [{ egress: [parseTarget("in.a.test") as Target], brokered }, "in.a.test"],
  [{ egress: [parseTarget("*.a.test") as Target], brokered }, "in.a.test:443"],
])("tries each decrypted host once: %#", (changes, expected) => {
  const allowed = listEgressProbes(closedSpec(changes)).filter(({ check }) =>
    /:allow:/.test(check),
  );
  expect(allowed.map(({ check }) => check.replace("egress:allow:", ""))).toEqual(
    expected.split(" "),
  );
});
