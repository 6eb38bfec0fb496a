import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, it, onTestFinished } from "vitest";
import type { ReviewReport } from "../../src/generated/types.js";
import { BUBBLEWRAP_LACK } from "../support/bubblewrap.js";
import { reportOf } from "../support/cli.js";
import { importClientImage } from "../support/client-image.js";
import { ENGINES } from "../support/engines.js";
import { writeFiles } from "../support/files.js";
import { hostRepositories } from "../support/git-host.js";
import { describeUnless } from "../support/needs.js";
import { type Network, networkLack, startNetwork } from "../support/network.js";
import { box, runRepository } from "../support/running.js";
import { SSHD_LACK, startSshd } from "../support/sshd.js";
import { discloses, forThisTest } from "../support/work-runtimes.js";

const SECRETS = {
  MODEL_KEY: "plainly-fake-key-of-a-model",
  GIT_TOKEN: "plainly-fake-token-for-git",
};
const BASIC = btoa(`bot:${SECRETS.GIT_TOKEN}`);

const trustEnvelope = {
  allowNetworkEgress: true,
  notes: "It asks a model, and clones one repository.",
  allowedEgressDomains: ["allowed.test", "apart.test"],
  allowedRequests: [
    { host: "git.test", methods: ["GET"], paths: ["/acme/app.git/info/refs"] },
    { host: "git.test", methods: ["POST"], paths: ["/acme/app.git/git-upload-pack"] },
    { host: "sub.allowed.test", methods: ["GET"], paths: ["/echo"] },
  ],
  brokeredSecrets: [
    { name: "MODEL_KEY", hosts: ["allowed.test"] },
    {
      name: "GIT_TOKEN",
      hosts: ["git.test", "sub.allowed.test"],
      scheme: "basic",
      username: "bot",
    },
  ],
};
const GRANTS = [
  ...["egress:allowed.test", "egress:apart.test", "request:GET:sub.allowed.test/echo"],
  "request:GET:git.test/acme/app.git/info/refs",
  "request:POST:git.test/acme/app.git/git-upload-pack",
  ...["MODEL_KEY@allowed.test", "GIT_TOKEN@git.test", "GIT_TOKEN@sub.allowed.test"].map(
    (each) => `broker:${each}`,
  ),
];

/** It waits for its input to end, so that the test can look at this machine's processes. */
const WORK = `ask() { curl -sS -o /dev/null -H "Authorization: Bearer $MODEL_KEY" "$1"; }
ask https://allowed.test/mine; ask http://allowed.test/plain; ask https://apart.test/mine
cd /tmp; git clone -q https://git.test/acme/app.git && cat app/hello.txt
git -C app push -q origin main:pushed 2>push.txt || echo push "$(grep -o 403 push.txt | head -n 1)"
git clone -q https://git.test/acme/other.git 2>other.txt || echo other "$(grep -o 403 other.txt)"
env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline app/.git/config 2>/dev/null
grep -rsl -e 'plainly-fak[e]' -e '${BASIC.slice(0, 24)}[${BASIC[24]}]' /tmp /etc /run "$HOME" "$OLDPWD" | sed 's/^/LEAK /'
echo made >"$OLDPWD/made.txt"; echo waiting; cat`;

function textsUnder(folder: string): string[] {
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => readFileSync(join(parentPath, name), "latin1"));
}

/** Of a process and all its descendants. The guest prints its own. */
function commandLinesFrom(pid: string): string[] {
  const read = (name: string) => readFileSync(`/proc/${pid}/${name}`, "latin1");
  try {
    const children = read(`task/${pid}/children`).match(/\d+/g) ?? [];
    return [read("cmdline"), ...children.flatMap(commandLinesFrom)];
  } catch {
    // It has just ended.
    return [];
  }
}

describeUnless(networkLack(), "brokered secrets and request rules", () => {
  let network: Network;
  let repositories: ReturnType<typeof hostRepositories>;
  beforeAll(async () => {
    network = await startNetwork();
    repositories = hostRepositories(network, SECRETS.GIT_TOKEN);
    return () => network.stop();
  });

  async function start(runtime: string, line: string, flags = ["--ca-file", network.certificate]) {
    const image = ENGINES.some(({ name }) => name === runtime) && importClientImage(runtime);
    if (image) onTestFinished(image.remove);
    const sshd =
      runtime === "ssh" ? await forThisTest(startSshd([], network.onNear("/"))) : undefined;
    const baseImage = image ? { source: image.name } : undefined;
    const repo = runRepository(box({ runtime, baseImage, trustEnvelope }, GRANTS));
    Object.assign(repo.env, sshd?.env);
    network.reset();
    const args = ["box", ...flags, "--shell", "--", line];
    return { repo, ...repo.start(args, SECRETS, network.onNear(repo.root)) };
  }

  const runtimes = [
    { name: "bubblewrap", lack: BUBBLEWRAP_LACK },
    ...ENGINES,
    { name: "ssh", lack: SSHD_LACK },
  ];
  for (const { name, lack } of runtimes) {
    describeUnless(lack, `on ${name}`, () => {
      it("give each value to its own hosts alone, and one repository to read", async () => {
        const { repo, child, ended } = await start(name, WORK);
        const waiting = new Promise<void>((resolve) =>
          child.stdout.on("data", (chunk) => String(chunk).endsWith("waiting\n") && resolve()),
        );
        await Promise.race([waiting, ended]);
        const processes = commandLinesFrom(`${child.pid}`).join("\n");
        child.stdin.end();
        const { code, stdout, stderr } = await ended;
        expect(code, stderr).toBe(0);
        expect(stdout, stderr).toMatch(/^hello from git\npush 403\nother 403\n/);
        expect(stdout).toContain("MODEL_KEY=sandpact-placeholder-MODEL_KEY\n");
        expect(stdout).not.toMatch(/^LEAK \/[^ ]*$/m);
        expect(repositories.branches()).toEqual(["main"]);

        const heard = network
          .heard()
          // The probes' greeting, to a host that is not decrypted.
          .filter(({ url }) => url !== "/")
          .map(
            ({ method, url, headers }) =>
              `${method} ${headers.host}${url} ${headers.authorization}`,
          );
        expect([...new Set(heard)]).toEqual([
          `GET allowed.test/mine Bearer ${SECRETS.MODEL_KEY}`,
          "GET allowed.test/plain Bearer sandpact-placeholder-MODEL_KEY",
          "GET apart.test/mine Bearer sandpact-placeholder-MODEL_KEY",
          `GET git.test/acme/app.git/info/refs?service=git-upload-pack Basic ${BASIC}`,
          `POST git.test/acme/app.git/git-upload-pack Basic ${BASIC}`,
          `GET git.test/acme/app.git/info/refs?service=git-receive-pack Basic ${BASIC}`,
        ]);

        expect(processes).toMatch(/--ca-file.*\n.*(?:bwrap|docker|podman|ssh)/s);
        expect(await repo.patches()).toEqual([expect.stringContaining("+made")]);
        const kept = [stdout, stderr, processes, repo.log(), ...textsUnder(repo.root)];
        for (const value of Object.values(SECRETS))
          expect(kept.filter((text) => discloses(text, value))).toEqual([]);
      }, 120_000);
    });
  }

  describeUnless(BUBBLEWRAP_LACK, "a run", () => {
    const run = async (line: string, flags?: string[]) => {
      const { repo, child, ended } = await start("bubblewrap", line, flags);
      child.stdin.end();
      return { repo, ...(await ended) };
    };

    it("is refused while the rules are unproven, and no value leaves", async () => {
      const { code, stderr } = await run("curl https://allowed.test/mine", []);
      expect([code, stderr]).toEqual([125, expect.stringMatching(/requests: .*--ca-file/)]);
      expect(network.heard().filter(({ headers }) => headers.authorization)).toEqual([]);
    });

    it("is refused the very file that a brokered value is read from", async () => {
      const repo = runRepository(box({ trustEnvelope }, GRANTS));
      writeFiles(repo.root, { "conf/keys.env": `MODEL_KEY=${SECRETS.MODEL_KEY}\n` });
      const args = ["box", "--secrets-file", "conf/keys.env", "--copy", "conf", "--", "true"];
      const { code, stderr } = await repo.run(args, SECRETS, network.onNear(repo.root));
      expect([code, stderr]).toEqual([
        125,
        expect.stringContaining("could read the brokered MODEL_KEY"),
      ]);
    });

    it("names the company's proxy when that is what fails", async () => {
      const repo = runRepository(box({ trustEnvelope }, GRANTS));
      const env = { ...SECRETS, HTTPS_PROXY: "http://127.0.0.1:1", NO_PROXY: "", no_proxy: "" };
      const { code, stderr } = await repo.run(
        ["box", "--", "true"],
        env,
        network.onNear(repo.root),
      );
      expect([code, stderr]).toEqual([
        125,
        expect.stringMatching(/requests: .*127.0.0.1:1 cannot be reached/),
      ]);
    });

    it("says what was refused, and what would allow it", async () => {
      const { stderr } = await run(`c() { curl -s -o /dev/null "$@"; }
c -X PUT 'https://git.test/acme/a,b?query'; c --path-as-is https://git.test/a/../b; c http://git.test/
c -H 'Host: denied.test' https://allowed.test/; c --connect-to ::apart.test: https://denied.test/
c "https://git.test/$(curl -s https://allowed.test/echo | cut -c8-)"`);
      expect(stderr.match(/(?<=the proxy refused ).*/g), stderr).toEqual([
        expect.stringContaining(
          'PUT /acme/a,b to git.test on port 443; to allow it, add { host: "git.test", methods: ["PUT"], paths: ["/acme/a,b"] } to trustEnvelope.allowedRequests of box',
        ),
        expect.stringContaining("GET /a/../b to git.test on port 443: no rule"),
        expect.stringContaining(
          "git.test on port 80: allowedRequests opens that host only to HTTPS",
        ),
        expect.stringContaining("a connection to allowed.test on port 443 that named denied.test;"),
        expect.stringContaining("a connection to apart.test on port 443 that named denied.test;"),
        expect.stringMatching(/^GET \/•+ to git.test on port 443: no rule/),
      ]);
    });

    it("flags and masks a value that its host echoes", async () => {
      const { repo, stderr } = await run(`curl -s https://allowed.test/echo >bearer.txt
curl -s https://sub.allowed.test/echo >basic.txt; touch "$(cat basic.txt)" "$(cat bearer.txt)"`);
      const { report, stdout } = await reportOf<ReviewReport>(repo.root, ["review"]);
      expect(report.runs[0]?.flagged).toEqual(
        expect.arrayContaining([
          { path: "basic.txt", reason: expect.stringContaining("GIT_TOKEN") },
          { path: "bearer.txt", reason: expect.stringContaining("MODEL_KEY") },
        ]),
      );
      for (const value of Object.values(SECRETS))
        expect(discloses(stderr + stdout, value)).toBe(false);
    });
  });
});
