// sandpact runs in a private network. The guest reaches its far host through the provider's gateway.
import { afterAll, beforeAll, beforeEach, expect, it } from "vitest";
import type { BootReport } from "../../../src/generated/types.js";
import { startE2b } from "../../stand-ins/e2b/index.js";
import { guestLack } from "../../stand-ins/shared/guest.js";
import { startVercel } from "../../stand-ins/vercel.js";
import { BIN } from "../../support/cli.js";
import { egressTo, folderWith, gateFile, templateFiles } from "../../support/files.js";
import { describeUnless } from "../../support/needs.js";
import { FAR, type Network, networkLack, startNetwork } from "../../support/network.js";
import { NEWEST_LACK, withNewestE2b, withNewestVercel } from "../../support/package-copy.js";

const VALUE = "plainly-fake-value";
const BASIC = btoa(`bot:${VALUE}`);
const SECRET = { name: "TOKEN", hosts: ["allowed.test"], scheme: "basic", username: "bot" };
const CANARY = ["--canary", "https://canary.test"];

const PROVIDERS = {
  e2b: {
    envelope: egressTo("allowed.test", "apart.test"),
    newest: withNewestE2b,
    async start(network: Network) {
      const hosts = { "allowed.test": FAR.ipv4, "apart.test": FAR.apart };
      const e2b = await startE2b({ network, hosts });
      const left = () => [...e2b.account.running(), ...e2b.account.store.secrets.keys()];
      return { ...e2b, left, handedOver: () => e2b.calls("updateSecret") };
    },
  },
  vercel: {
    envelope: {
      ...egressTo("apart.test"),
      allowedRequests: [{ host: "allowed.test", methods: ["GET", "TRACE"], paths: ["/a/**"] }],
    },
    newest: withNewestVercel,
    async start(network: Network) {
      const vercel = await startVercel({ network });
      const left = () => [...vercel.kept.keys()];
      return { ...vercel, left, handedOver: () => vercel.calls("policy") };
    },
  },
};

describeUnless(guestLack() ?? networkLack(), "a brokered secret at a provider", () => {
  let network: Network;
  beforeAll(async () => {
    network = await startNetwork();
  });
  beforeEach(() => network.reset());
  afterAll(() => network.stop());

  async function sandpact(runtime: keyof typeof PROVIDERS, args: string[], isNewest = false) {
    const { envelope, start, newest } = PROVIDERS[runtime];
    const cloud = await start(network);
    const grants = ["egress:allowed.test", "egress:apart.test", "broker:TOKEN@allowed.test"];
    const cwd = folderWith({
      ...templateFiles("job", {
        runtime,
        trustEnvelope: { ...envelope, brokeredSecrets: [SECRET] },
      }),
      ...gateFile("job", grants, { header: { runtime } }),
    });
    const env = { ...cloud.env, PATH: process.env.PATH, XDG_STATE_HOME: cwd, TOKEN: VALUE };
    const program = isNewest ? newest() : [process.execPath, BIN];
    const closed = ["sh", "-c", 'exec "$@" </dev/null', "sh"];
    const outcome = await network.run([...closed, ...cloud.bridge, ...program, ...args], {
      cwd,
      env,
    });
    expect(cloud.left()).toEqual([]);
    expect(outcome.stdout + outcome.stderr).not.toMatch(new RegExp(`${VALUE}|${BASIC}`));
    // Nothing else that the provider is sent holds it, so neither does the guest, its info or a log.
    const holding = cloud
      .calls()
      .filter(({ url, body }) => [VALUE, BASIC].some((form) => `${url}${body}`.includes(form)));
    return { ...outcome, holding, handedOver: cloud.handedOver() };
  }

  /** Gives the status that each line of curl's arguments got. */
  async function curl(runtime: keyof typeof PROVIDERS, lines: string[], isNewest: boolean) {
    const script = [
      "env; cat /proc/[0-9]*/environ 2>/dev/null; echo",
      ...lines.map((line) => `curl -so /dev/null -u "bot:$TOKEN" -w 'got %{http_code}\\n' ${line}`),
    ];
    const args = ["run", "job", ...CANARY, "--no-workspace", "--shell", "--", script.join("\n")];
    const { code, stdout, stderr, holding, handedOver } = await sandpact(runtime, args, isNewest);
    expect(code, stderr).toBe(0);
    expect(stdout).toContain("TOKEN=sandpact-placeholder-TOKEN\n");
    expect([handedOver.length, holding]).toEqual([2, handedOver.slice(1)]);
    return [...stdout.matchAll(/^got (\d+)$/gm)].map(([, status]) => Number(status));
  }

  /** For each of the command's requests that reached the far host, whether it had the value. */
  const arrivals = () =>
    Object.fromEntries(
      network
        .heard()
        .filter(({ url }) => /^\/a(?!\/sandpact-probe)/.test(url ?? ""))
        .map(({ url, headers }) => [url, headers.authorization === `Basic ${BASIC}`]),
    );

  for (const isNewest of [false, true]) {
    describeUnless(
      isNewest ? NEWEST_LACK : undefined,
      `${isNewest ? "newest" : "oldest"} SDK`,
      () => {
        it("reaches only its host on E2B, and only over HTTPS", async () => {
          const lines = [
            "https://allowed.test/a/own",
            "http://allowed.test/a/plain",
            "https://apart.test/a/apart",
          ];
          expect(await curl("e2b", lines, isNewest)).toEqual([200, 200, 200]);
          expect(arrivals()).toEqual({ "/a/own": true, "/a/plain": false, "/a/apart": false });
        });

        it("reaches only its host on Vercel, and only by the allowed requests", async () => {
          const passing = [
            "https://allowed.test/a/own",
            "-H 'Host: apart.test' https://allowed.test/a/fronted",
            "-X TRACE https://allowed.test/a/trace",
            "https://apart.test/a/apart",
          ];
          const refused = [
            "https://allowed.test/ab",
            "-d x https://allowed.test/a/post",
            "--path-as-is https://allowed.test/a/%2e%2e/b",
            "-H 'X-HTTP-Method-Override: DELETE' https://allowed.test/a/override",
            "-H 'Upgrade: websocket' https://allowed.test/a/upgrade",
          ];
          expect(await curl("vercel", [...passing, ...refused], isNewest)).toEqual([
            ...passing.map(() => 200),
            ...refused.map(() => 403),
          ]);
          expect(arrivals()).toEqual({
            "/a/own": true,
            "/a/fronted": true,
            "/a/trace": false,
            "/a/apart": false,
          });
          expect(network.log()).toContain("http allowed.test /a/fronted");
        });
      },
    );
  }

  it.each([
    ["e2b", ["brokering"]],
    ["vercel", ["brokering", "requests"]],
  ] as const)("is proved by a boot on %s, with a dummy", async (runtime, promises) => {
    const { code, stdout, holding } = await sandpact(runtime, ["boot", "job", ...CANARY, "--json"]);
    const checks = (JSON.parse(stdout) as BootReport).results[0]?.checks ?? [];
    const doubts = checks.filter(({ verdict }) => verdict !== "held");
    expect([code, holding], JSON.stringify(doubts)).toEqual([0, []]);
    for (const promise of promises) {
      const own = checks.filter(({ check }) => check.startsWith(promise));
      expect(new Set(own.map(({ verdict }) => verdict)), promise).toEqual(new Set(["held"]));
    }
  });
});
