import { expect, it } from "vitest";
import type { Check } from "../generated/types.js";
import { requireProof } from "./admit.js";

const checkOf = (check: string, verdict: Check["verdict"]): Check => ({
  check,
  verdict,
  declared: "none",
  observed: "seen",
});

it.each([
  "secrets",
  "brokering",
  "requests",
  "mounts",
  "engine-sockets",
  "egress:name",
  "egress:dns",
  "egress:open",
])("refuses an unproven %s, unless that is allowed", (name) => {
  const checks = [checkOf(name, "unproven")];
  expect(() => requireProof("t", checks, true)).toThrow(`${name}: seen`);
  expect(requireProof("t", checks, true, true)).toEqual(checks);
});

it.each(["egress:allow:down.test", "egress:open", "memory"])("admits an unproven %s", (name) => {
  expect(requireProof("t", [checkOf(name, "unproven")], false)).toEqual([]);
});

it("refuses a broken check whatever is allowed, unless it is optional", () => {
  const check = checkOf("cpu", "broken");
  expect(() => requireProof("t", [check], false, true)).toThrow("breaks its template: cpu");
  expect(requireProof("t", [{ ...check, optional: true }], false)).toEqual([]);
});
