import { chmodSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { beforeAll, expect, it } from "vitest";
import type { BootReport, PlanReport } from "../../src/generated/types.js";
import { BUBBLEWRAP_LACK } from "../support/bubblewrap.js";
import { BIN } from "../support/cli.js";
import { folderWith } from "../support/files.js";
import { describeUnless } from "../support/needs.js";
import { type Network, networkLack, startNetwork } from "../support/network.js";
import { relayedRuntimes, variablesFor } from "../support/relayed.js";
import { DAEMON, DAEMON_STATE, setupScene } from "../support/setup-hosts.js";

const setup = ["allowed.test"];

describeUnless(networkLack(), "set-up's hosts", () => {
  let network: Network;
  beforeAll(async () => {
    network = await startNetwork({ extraPorts: [4873, 8080] });
    return () => network.stop();
  });

  for (const { runtime, lack, baseImage } of relayedRuntimes()) {
    describeUnless(lack, `on ${runtime}`, () => {
      it("are set-up's alone, and nothing that it leaves keeps them", async () => {
        const env = await variablesFor(runtime, network.onNear("/"));
        const { shell, runs } = setupScene(network, {
          run: `perl get.pl allowed.test/setup apart.test/early git.test/early >/tmp/said
            echo "[$TOKEN$KEY]" >>/tmp/said
            ${DAEMON}
            echo spoilt >"$SSL_CERT_FILE"
            mkdir "$HOME/bin"
            printf '#!/bin/sh\\necho planted >>/tmp/said\\n' >"$HOME/bin/perl"
            chmod +x "$HOME/bin/perl"`,
          setup,
          work: ["apart.test", "git.test"],
          template: {
            ...{ runtime, baseImage, env: { PATH: "/home/sandbox/bin:/usr/bin:/bin" } },
            trustEnvelope: {
              secretSlots: ["TOKEN"],
              brokeredSecrets: [{ name: "KEY", hosts: ["git.test"] }],
            },
          },
          grants: ["secret:TOKEN", "broker:KEY@git.test"],
          env: { ...env, TOKEN: "plainly-fake-token", KEY: "plainly-fake-key" },
        });
        const { code, stdout, stderr } = await shell(
          `cat /tmp/said; ${DAEMON_STATE}; head -n 1 "$SSL_CERT_FILE"
          /usr/bin/perl get.pl apart.test/work allowed.test/late`,
          ...["--ca-file", network.certificate],
        );
        expect(stdout.split("\n"), stderr).toEqual([
          ...["hello from allowed.test", "refused", "refused", "[]"],
          ...["ended", "-----BEGIN CERTIFICATE-----", "hello from apart.test", "refused", ""],
        ]);
        expect(code).toBe(0);
        const paths = network.heard().map(({ url }) => url);
        expect([...new Set(paths)].filter((path) => path !== "/")).toEqual([
          "/setup",
          "/held",
          "/work",
        ]);
        expect(paths.at(-1)).toBe("/work");
        expect(stderr).toContain(
          "set-up was refused apart.test and git.test; list what it needs in setup.allowedEgressDomains",
        );
        const [run] = await runs();
        const seen = run?.connections?.map(
          ({ host, port, allowed }) => `${host}:${port} ${allowed}`,
        );
        expect(new Set(seen)).toEqual(
          new Set([
            ...["allowed.test:80 true", "apart.test:80 false", "git.test:80 false"],
            ...["apart.test:80 true", "allowed.test:80 false"],
          ]),
        );
      });
    });
  }

  describeUnless(BUBBLEWRAP_LACK, "whatever the runtime", () => {
    it.for([
      { hosts: setup, work: ["apart.test"], closed: "the proxy refused allowed.test:443" },
      { hosts: setup, work: [], closed: "the proxy refused allowed.test:443" },
      { hosts: ["*.allowed.test"], work: [], closed: "refused sandpact-probe.allowed.test:443" },
      { hosts: [], work: ["apart.test"], closed: "no host is for one phase alone" },
      { hosts: [], work: [], closed: "no host is for one phase alone" },
    ])("are proven by a boot that runs nothing: $hosts, then $work", async (row) => {
      const { hosts, work, closed } = row;
      const run = "perl get.pl allowed.test/ran";
      const { sandpact } = setupScene(network, { run, setup: hosts, work });
      const booted = await sandpact("boot", "box", "--json");
      const [result] = (JSON.parse(booted.stdout) as BootReport).results;
      expect(result?.verdict, booted.stdout).toBe("held");
      expect(result?.checks.at(-1)).toMatchObject({
        check: "setup:closed",
        observed: expect.stringContaining(closed),
      });
      expect(network.log().join()).not.toContain("/ran");
      const plan: PlanReport = JSON.parse((await sandpact("plan", "box", "--json")).stdout);
      const names = plan.probes.map(({ check }) => check);
      expect(names).toEqual(result?.checks.map(({ check }) => check));
      expect(names.includes("setup:open")).toBe(hosts === setup);
    });

    it("need no egress of the envelope's, and serve a program that ignores the proxy", async () => {
      const get = "http_proxy= perl get.pl allowed.test/direct";
      const { shell } = setupScene(network, { run: `${get} >/tmp/said`, setup });
      const { stdout, stderr } = await shell(`cat /tmp/said; ${get}`);
      expect(stdout, stderr).toBe(
        "hello from allowed.test\nsandpact: the template does not allow allowed.test on port 80\n",
      );
    });

    it("are named as the place for what a failed set-up was refused", async () => {
      const run = "perl get.pl denied.test/ | grep hello";
      const { shell, leftInTmp } = setupScene(network, { run, setup });
      const { code, stdout, stderr } = await shell("echo started");
      expect({ code, stdout, left: leftInTmp() }).toEqual({ code: 125, stdout: "", left: [] });
      expect(stderr).toContain("refused denied.test; list what it needs in setup.allowedEgress");
      expect(stderr).not.toContain("trustEnvelope");
    });

    it("never open on a cache hit, which lasts until a host tool changes", async () => {
      const files = { "a/bin/own-tool": "#!/bin/sh\necho 1.0\n", "a/lib/own/x": "1" };
      const tool = join(folderWith(files), "a/bin/own-tool");
      for (const path of [tool, dirname(tool), join(tool, "../..")]) chmodSync(path, 0o755);
      const { shell } = setupScene(network, {
        run: "mkdir deps && perl get.pl allowed.test/setup >deps/said",
        setup,
        cache: { cacheKey: ["get.pl"], cachePaths: ["deps"] },
        template: { preinstalledTools: [{ name: "own-tool", fromHost: true }] },
        grants: ["tool:own-tool"],
        env: { PATH: `${dirname(tool)}:${process.env.PATH}` },
      });
      async function isReached() {
        network.reset();
        const { stdout, stderr } = await shell("cat deps/said");
        expect(stdout, stderr).toBe("hello from allowed.test\n");
        return network.log().length > 0;
      }
      expect([await isReached(), await isReached()]).toEqual([true, false]);
      writeFileSync(join(tool, "../../lib/own/x"), "2");
      expect(await isReached()).toBe(true);
    });

    it("are proven open on any port, whether it speaks TLS or not", async () => {
      const { shell } = setupScene(network, {
        run: "true",
        setup: ["allowed.test:4873", "allowed.test:8080"],
      });
      const { code, stderr } = await shell("true");
      expect(code, stderr).toBe(0);
    });

    it("lead to no work if set-up has cost the sandbox a mount", async () => {
      const hostPath = folderWith({ "a.txt": "" });
      chmodSync(hostPath, 0o755);
      const readOnlyMounts = [{ hostPath, containerPath: "/tmp/above/data" }];
      const { shell } = setupScene(network, {
        run: "mv /tmp/above /tmp/moved && touch /tmp/above",
        template: { trustEnvelope: { allowHostMounts: true, readOnlyMounts } },
        grants: [`mount:ro:${hostPath}`],
      });
      const { code, stderr } = await shell("true");
      expect(stderr).toMatch(/breaks its template: setup:closed: .*\/tmp\/above\/data/);
      expect(code).toBe(125);
    });

    it("stay closed in the library's open, which says so", async () => {
      const { start } = setupScene(network, { run: "touch /tmp/ran", setup });
      const library = pathToFileURL(join(BIN, "../../dist/index.js"));
      const program = `const sandbox = await (await import("${library}")).open("box");
        await sandbox.copyIn("get.pl", "/tmp/get.pl");
        const { stdout } = await sandbox.exec(["sh", "-c", "ls /tmp; perl /tmp/get.pl allowed.test/"]);
        console.log(stdout + sandbox.notes.at(-1));
        await sandbox.close();`;
      const { stdout, stderr } = await start(
        process.execPath,
        "--input-type=module",
        "-e",
        program,
      );
      expect(stdout, stderr).toMatch(
        /^get.pl\nrefused\nthe setup of box was not run, and its hosts stay closed/,
      );
      expect(network.log()).toEqual([]);
    });
  });
});
