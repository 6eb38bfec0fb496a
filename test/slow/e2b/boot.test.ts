import { appendFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, expect, it } from "vitest";
import type { BootReport } from "../../../src/generated/types.js";
import type { Behaviour } from "../../stand-ins/e2b/account.js";
import { startE2b } from "../../stand-ins/e2b/index.js";
import { guestLack } from "../../stand-ins/shared/guest.js";
import { BIN } from "../../support/cli.js";
import { egressTo, type Files, folderWith, gateFile, templateFiles } from "../../support/files.js";
import { describeUnless } from "../../support/needs.js";
import { FAR, type Network, networkLack, startNetwork } from "../../support/network.js";

// sandpact runs in a private network, where its controls reach the canary. The guest has another.
describeUnless(guestLack() ?? networkLack(), "boot on e2b", () => {
  let network: Network;
  beforeAll(async () => {
    network = await startNetwork({ extraPorts: [9000] });
  });
  afterAll(() => network.stop());

  async function boot(id: string, files: Files, behaviour: Behaviour = {}, canary = "canary.test") {
    const e2b = await startE2b(behaviour);
    const cwd = folderWith(files);
    const argv = [process.execPath, BIN, "boot", id, "--canary", `https://${canary}`, "--json"];
    const env = { ...e2b.env, PATH: process.env.PATH, XDG_STATE_HOME: cwd };
    const { code, stdout, stderr } = await network.run([...e2b.bridge, ...argv], { cwd, env });
    expect(stderr).toBe("");
    const [result] = (JSON.parse(stdout) as BootReport).results;
    expect(result).toMatchObject({ destroyed: true, sandbox: e2b.account.created[0]?.id });
    expect([e2b.account.running(), e2b.calls("connect")]).toEqual([[], []]);
    const checks = result?.checks.filter(({ optional }) => !optional) ?? [];
    const having = (verdict: string) =>
      checks.filter((each) => each.verdict === verdict).map(({ check }) => check);
    return { code, checks, held: having("held"), broken: having("broken") };
  }

  it("proves e2b-default, though every connection out is accepted", async () => {
    const { code, checks, held } = await boot("e2b-default", {});
    expect(code, JSON.stringify(checks)).toBe(0);
    expect(held).toEqual(
      expect.arrayContaining(["egress:name", "egress:address", "cpu", "memory", "timeout"]),
    );
  });

  it("proves an allowlist", async () => {
    const files = {
      ...templateFiles("job", { trustEnvelope: egressTo("allowed.test") }),
      ...gateFile("job", ["egress:allowed.test"]),
    };
    const { code, checks, held } = await boot("job", files);
    expect(code, JSON.stringify(checks)).toBe(0);
    expect(held).toEqual(
      expect.arrayContaining(["egress:allow:allowed.test", "egress:name", "egress:port"]),
    );
  });

  it("proves e2b-github, whose host serves only 80 and 443", async () => {
    // The far host plays it, in a network that has no way to any other.
    appendFileSync(join(dirname(network.certificate), "hosts"), `${FAR.apart} api.github.com\n`);
    const hosts = { "api.github.com": FAR.apart };
    const { code, checks, held } = await boot("e2b-github", {}, { hosts });
    expect(code, JSON.stringify(checks)).toBe(0);
    expect(held).toEqual(
      expect.arrayContaining(["egress:allow:api.github.com", "egress:port", "secrets"]),
    );
    const verdicts = Object.fromEntries(checks.map(({ check, verdict }) => [check, verdict]));
    expect(verdicts).toMatchObject({ root: "conceded", "egress:dns": "conceded" });
  });

  it("proves nothing with a canary that only accepts and closes", async () => {
    const { code, held, broken } = await boot("e2b-default", {}, {}, "canary.test:9000");
    expect({ code, broken }).toEqual({ code: 3, broken: [] });
    expect(held).not.toContain("egress:address");
  });

  it.each<[Behaviour, string[]]>([
    [{ ignoresNetwork: true }, ["egress:name", "egress:address", "egress:dns"]],
    [{ templates: { base: { cpuCount: 4, memoryMB: 512 } } }, ["cpu"]],
    [{ templates: { base: { cpuCount: 2, memoryMB: 256 } } }, ["memory"]],
    // https://github.com/e2b-dev/E2B/issues/1055
    [{ resetsLifetime: "create" }, ["timeout"]],
    [{ resetsLifetime: "command" }, ["timeout"]],
  ])("finds that a provider with %j breaks %j", async (behaviour, broken) => {
    const files = templateFiles("job", { compute: { timeoutSeconds: 1800 } });
    expect(await boot("job", files, behaviour)).toMatchObject({ code: 1, broken });
  });
});
