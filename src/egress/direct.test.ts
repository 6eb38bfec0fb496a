import { expect, it } from "vitest";
import { parseTarget, type Target } from "../envelope/target.js";
import { doorsOf, gapNotes, hostLines, needsLowPorts } from "./direct.js";

const allowing = (entries: readonly string[], ingressPorts: readonly number[] = []) => ({
  egress: entries.map((entry) => parseTarget(entry) as Target),
  requests: [],
  brokered: [],
  ingressPorts,
});
const placesOf = (spec: Parameters<typeof doorsOf>[0]) =>
  doorsOf(spec).doors.map(({ host, address, port }) => `${host} ${address}:${port}`);

it("gives each exact name one address, with a door at each of its ports", () => {
  const spec = allowing(["a.test", "b.test:5432", "a.test:443", "a.test:22", "localhost:9000"]);
  expect(placesOf(spec)).toEqual([
    ...["a.test 127.77.0.1:80", "a.test 127.77.0.1:443", "b.test 127.77.0.2:5432"],
    "a.test 127.77.0.1:22",
  ]);
  expect(hostLines(spec)).toBe("127.77.0.1 a.test\n127.77.0.2 b.test\n");
  expect(gapNotes(doorsOf(spec).gaps)).toEqual([]);
});

it("has a door for a ruled host, and for a brokered one that only a wildcard allows", () => {
  const requests = [{ host: "git.test", port: 443, method: "GET", path: "/**" }];
  const key = { name: "KEY", header: "authorization", scheme: "bearer" } as const;
  const brokered = [{ ...key, host: "api.a.test", port: 443 }];
  expect(placesOf({ ...allowing(["*.a.test"]), requests, brokered })).toEqual([
    "api.a.test 127.77.0.1:443",
    "git.test 127.77.0.2:443",
  ]);
});

it("names all that has no door in one note", () => {
  const many = Array.from({ length: 249 }, (_, index) => `h${index}.test:7000`);
  const spec = allowing(["*.a.test", "10.0.0.0/8:22", "b.test:*", "db.test:5432", ...many], [5432]);
  expect(gapNotes(doorsOf(spec).gaps)).toEqual([
    "a program that ignores the proxy variables, such as ssh or Node 20's fetch, cannot reach *.a.test, 10.0.0.0/8:22 or b.test:* (only an exact name and port works), nor db.test:5432 (the port is one of ingressPorts), nor h248.test:7000 (only the first 250 names and ports work)",
  ]);
  expect(hostLines(spec)).not.toMatch(/db\.test|h248/);
});

it("asks for low ports only if something is to listen there", () => {
  const specs = [allowing(["a.test"]), allowing([], [80]), allowing(["a.test:1024", "*.b.test"])];
  expect(specs.map(needsLowPorts)).toEqual([true, true, false]);
});
