import { beforeAll, expect, it } from "vitest";
import type { BootReport } from "../../../src/generated/types.js";
import { startDaytona } from "../../stand-ins/daytona.js";
import { startE2b } from "../../stand-ins/e2b/index.js";
import { startSprites } from "../../stand-ins/sprites.js";
import { startVercel } from "../../stand-ins/vercel.js";
import { describeUnless } from "../../support/needs.js";
import { FAR, type Network, startNetwork } from "../../support/network.js";
import { DAEMON, DAEMON_STATE, setupScene } from "../../support/setup-hosts.js";
import { HOSTED_LACK } from "../../support/work-runtimes.js";

const CANARY = ["--canary", "https://canary.test"];
const hosts = { "allowed.test": FAR.ipv4, "apart.test": FAR.apart };
const gaps = (...fields: string[]) => ({
  acceptedGaps: fields.map((field) => ({ field, reason: "The provider's." })),
});
const SLEEPER = "(setsid perl -e 'sleep 200' get.pl hold >/dev/null 2>&1 </dev/null &)";

describeUnless(HOSTED_LACK, "set-up at a provider", () => {
  let network: Network;
  beforeAll(async () => {
    network = await startNetwork();
    return () => network.stop();
  });

  it("has its own hosts on E2B, and leaves no tunnel, even by sudo", async () => {
    const cloud = await startE2b({ network, hosts });
    const { shell } = setupScene(network, {
      ...cloud,
      run: `perl get.pl allowed.test/setup apart.test/early >/tmp/said; ${DAEMON}
        sudo sh -c "${SLEEPER}"; ${DAEMON_STATE} >>/tmp/said`,
      setup: ["allowed.test"],
      work: ["apart.test"],
      template: {
        runtime: "e2b",
        trustEnvelope: { brokeredSecrets: [{ name: "KEY", hosts: ["apart.test"] }] },
      },
      grants: ["broker:KEY@apart.test"],
      env: { ...cloud.env, KEY: "plainly-fake-key" },
    });
    const { stdout, stderr } = await shell(
      `cat /tmp/said; ${DAEMON_STATE}; perl get.pl allowed.test/late; curl -sS https://apart.test/work`,
      ...CANARY,
    );
    expect(stdout, stderr).toBe(
      "hello from allowed.test\nrefused\nalive\nended\nrefused\nhello from apart.test\n",
    );
    expect(network.heard().at(-1)).toMatchObject({
      url: "/work",
      headers: { authorization: "Bearer plainly-fake-key" },
    });
    const [opening] = cloud.calls("network").map(({ body }) => JSON.parse(String(body)));
    expect(opening).toEqual({
      ...{ allowOut: ["allowed.test"], denyOut: ["0.0.0.0/0"] },
      allow_internet_access: true,
    });
  });

  it.for([
    [0, "setup:only"],
    [1, "setup:closed"],
  ] as const)("gets no secret where only %i updates take effect", async ([mostUpdates, check]) => {
    const cloud = await startE2b({ hosts, mostUpdates });
    const { shell } = setupScene(network, {
      ...cloud,
      ...{ run: "true", setup: ["allowed.test"], work: ["apart.test"] },
      template: { runtime: "e2b", trustEnvelope: { secretSlots: ["TOKEN"] } },
      grants: ["secret:TOKEN"],
      env: { ...cloud.env, TOKEN: "plainly-fake-token" },
    });
    const { code, stdout, stderr } = await shell("echo started", ...CANARY);
    expect({ code, stdout }).toEqual({ code: 125, stdout: "" });
    expect(stderr).toMatch(new RegExp(`breaks its template: .*${check}: `));
    expect(cloud.calls().filter(({ body }) => body.includes("plainly-fake"))).toEqual([]);
    expect(cloud.account.running()).toEqual([]);
  });

  it("has its own hosts on Vercel", async () => {
    const get = "for host in allowed apart; do curl -s https://$host.test/ || echo refused; done";
    const { shell } = setupScene(network, {
      ...(await startVercel({ network })),
      ...{ run: `${get} >/tmp/said; ${SLEEPER}`, setup: ["allowed.test"], work: ["apart.test"] },
      template: { runtime: "vercel" },
    });
    const { stdout, stderr } = await shell(`cat /tmp/said; ${DAEMON_STATE}; ${get}`, ...CANARY);
    expect(stdout, stderr).toBe(
      "hello from allowed.test\nrefused\nended\nrefused\nhello from apart.test\n",
    );
  });

  it("is proven to open and close on Sprites", async () => {
    const { sandpact } = setupScene(network, {
      ...(await startSprites()),
      ...{ run: "true", setup: ["apart.test:*"], grants: ["gap:timeout"] },
      template: { runtime: "sprites", trustEnvelope: gaps("timeout") },
    });
    const { stdout } = await sandpact("boot", "box", "--json", ...CANARY);
    const [result] = (JSON.parse(stdout) as BootReport).results;
    expect(result?.checks.slice(-3), stdout).toMatchObject(
      ["open", "only", "closed"].map((name) => ({ check: `setup:${name}`, verdict: "held" })),
    );
  });

  it("shares the envelope's hosts on Daytona by the accepted gap, and still ends first", async () => {
    const cloud = await startDaytona({ hasGit: true });
    const { shell } = setupScene(network, {
      ...cloud,
      env: { ...cloud.env, TOKEN: "plainly-fake-token" },
      run: `echo "[$TOKEN]" >/tmp/said; (setsid sh -c 'sleep 200; :' get.pl hold >/dev/null 2>&1 &)`,
      setup: ["allowed.test:*"],
      template: {
        runtime: "daytona",
        trustEnvelope: { ...gaps("setup", "capabilities", "root"), secretSlots: ["TOKEN"] },
      },
      grants: [
        "gap:setup",
        "egress:allowed.test:*",
        "gap:capabilities",
        "gap:root",
        "root",
        "secret:TOKEN",
      ],
    });
    const { stdout, stderr } = await shell(`cat /tmp/said; ${DAEMON_STATE}`, ...CANARY);
    expect(stdout, stderr).toBe("[]\nended\n");
  });
});
