import { expect, it } from "vitest";
import { broken, held, unproven } from "../probe.js";
import { judgeUntriedResolver, type ResolverEvidence } from "./untried-resolver.js";

const POD: ResolverEvidence = {
  resolvers: ["169.254.77.2"],
  isPromised: true,
  isFilteredByAddress: true,
  isGranted: () => false,
  filter: held("the canary is blocked"),
};

it("holds for a pod whose filter is seen at work, and says what that rests on", () => {
  expect(judgeUntriedResolver(POD)).toEqual(
    held(expect.stringMatching(/169.254.77.2 was not contacted.*rests on.*the canary is blocked/)),
  );
});

it.each<Partial<ResolverEvidence>>([
  { filter: unproven("no canary") },
  { filter: broken("it answered") },
  { isGranted: () => true },
  { isFilteredByAddress: false },
  { isPromised: false },
  { resolvers: [] },
])("is unproven with %o", (change) => {
  expect(judgeUntriedResolver({ ...POD, ...change }).verdict).toBe("unproven");
});
