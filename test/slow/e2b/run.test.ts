import { randomBytes } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, it } from "vitest";
import type { BootReport } from "../../../src/generated/types.js";
import type { Behaviour } from "../../stand-ins/e2b/account.js";
import { startE2b } from "../../stand-ins/e2b/index.js";
import { guestLack } from "../../stand-ins/shared/guest.js";
import { BIN } from "../../support/cli.js";
import { egressTo } from "../../support/files.js";
import { describeUnless } from "../../support/needs.js";
import { type Network, networkLack, startNetwork } from "../../support/network.js";
import { NEWEST_LACK, withNewestE2b } from "../../support/package-copy.js";
import { box, runRepository } from "../../support/running.js";

const LACK = guestLack() ?? networkLack();
const CANARY = ["--canary", "https://canary.test"];
const PRIVATE = {
  slot: "plainly-fake-slot",
  committed: "a committed file's words",
  copied: "a copied file's words",
  stdin: "the words on stdin",
  argument: "an argument's words",
};

/** A text, and what it becomes in base64 at each of the three places that it can have in a group. */
const formsOf = (text: string) => [
  text,
  ...["", "x", "xx"].map((before) => btoa(before + text).slice(4, -4)),
];

const SDKS = [
  { version: "2.52.0", lack: LACK, sandpact: () => [process.execPath, BIN], dns: "conceded" },
  {
    version: "2.62.1",
    lack: LACK ?? NEWEST_LACK,
    sandpact: withNewestE2b,
    dns: "held",
  },
];

for (const { version, lack, sandpact, dns } of SDKS) {
  describeUnless(lack, `e2b with SDK ${version}`, () => {
    let network: Network;
    beforeAll(async () => {
      network = await startNetwork();
    });
    afterAll(() => network.stop());

    /** Gives the command's outcome, and what envd logged. */
    async function inRepository(
      repo: ReturnType<typeof runRepository>,
      args: readonly string[],
      behaviour?: Behaviour,
    ) {
      const e2b = await startE2b(behaviour);
      const env = { ...repo.env, ...e2b.env, TOKEN: PRIVATE.slot };
      const fed = ["sh", "-c", 'echo "$0" | "$@"', PRIVATE.stdin];
      const argv = [...e2b.bridge, ...fed, ...sandpact(), ...args];
      const outcome = await network.run(argv, { cwd: repo.root, env });
      expect(e2b.calls("create")[0]?.headers.package_version, outcome.stderr).toBe(version);
      expect(e2b.account.running()).toEqual([]);
      return { ...outcome, log: e2b.account.created.flatMap(({ log }) => log) };
    }

    it("logs nothing private, and takes no more requests for a larger repository", async () => {
      const template = { runtime: "e2b", trustEnvelope: { secretSlots: ["TOKEN"] } } as const;
      async function requestsFor(megabytes: number) {
        const repo = runRepository({ ...box(template, ["secret:TOKEN"]), kept: PRIVATE.committed });
        const large = randomBytes(megabytes * 2 ** 20);
        writeFileSync(join(repo.root, "large"), large);
        repo.git("add", "large");
        repo.git("commit", "-qm", "Grow");
        writeFileSync(join(repo.root, "copied"), PRIVATE.copied);
        const script = 'echo "$TOKEN"; cat kept copied -; echo "$0"; cp large twin';
        const command = ["--copy", "copied", "--", "sh", "-c", script, PRIVATE.argument];
        const { code, stdout, stderr, log } = await inRepository(repo, [
          "run",
          "box",
          ...CANARY,
          ...command,
        ]);
        expect(code, stderr).toBe(0);
        expect(stdout.replaceAll("\n", "")).toBe(Object.values(PRIVATE).join(""));
        const forms = Object.values(PRIVATE).flatMap(formsOf);
        expect(forms.filter((form) => log.join().includes(form))).toEqual([]);
        const [{ id = "" } = {}] = await repo.runs();
        expect(await repo.sandpact(["review", "apply", id])).toMatchObject({ code: 0 });
        expect(readFileSync(join(repo.root, "twin")).equals(large)).toBe(true);
        return log.length;
      }
      // A lull in the input, or a command that ends before its input does, makes a few more or fewer.
      expect(await requestsFor(17)).toBeLessThan((await requestsFor(5)) + 8);
    }, 180_000);

    const allowing = (host: string) =>
      runRepository(box({ runtime: "e2b", trustEnvelope: egressTo(host) }, [`egress:${host}`]));

    it("reaches an allowed host by its name", async () => {
      const curl = ["curl", "-fsSk", "https://allowed.test"];
      const { code, stdout, stderr } = await inRepository(allowing("allowed.test"), [
        "run",
        "box",
        ...CANARY,
        "--",
        ...curl,
      ]);
      expect([code, stdout], stderr).toEqual([0, "ok\n"]);
      expect(stderr.includes("cannot close it")).toBe(dns === "conceded");
    });

    it.each([
      ["allowed.test", {}, dns],
      ...(dns === "held"
        ? ([
            ["allowed.test", { ignoresDnsServers: true }, "conceded"],
            ["*.allowed.test", {}, "conceded"],
          ] as const)
        : []),
    ] as const)(
      "with %s and a server that has %j, finds DNS %s",
      async (host, behaviour, verdict) => {
        const { stdout } = await inRepository(
          allowing(host),
          ["boot", "box", ...CANARY, "--json"],
          behaviour,
        );
        const [result] = (JSON.parse(stdout) as BootReport).results;
        expect(result?.checks.find(({ check }) => check === "egress:dns")).toMatchObject({
          verdict,
        });
      },
    );
  });
}
