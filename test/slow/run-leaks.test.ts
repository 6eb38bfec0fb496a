import { execFileSync, spawnSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, readFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { BUBBLEWRAP_LACK } from "../support/bubblewrap.js";
import { ENGINES, IMAGES } from "../support/engines.js";
import { type Changes, type Files, folderWith } from "../support/files.js";
import { describeUnless } from "../support/needs.js";
import { box, runRepository } from "../support/running.js";

const TOKEN = "plainly-fake-token";
const shell = (line: string, ...flags: string[]) => ["box", ...flags, "--shell", "--", line];
const BIND_LACK =
  spawnSync("unshare", ["--mount", "mount", "--bind", "/tmp", "/usr/src"]).status === 0
    ? undefined
    : "it needs root, to mount at /usr/src in a namespace of its own";
const RUNTIMES: [string | undefined, Changes][] = [
  [BUBBLEWRAP_LACK, { runtime: "bubblewrap" }],
  ...ENGINES.map(({ name, lack }): (typeof RUNTIMES)[number] => [
    lack,
    { runtime: name, baseImage: { source: IMAGES.busybox } },
  ]),
];

const withSlot = (template: Changes, files: Files = {}) =>
  runRepository({
    ...box({ ...template, trustEnvelope: { secretSlots: ["TOKEN"] } }, ["secret:TOKEN"]),
    ...files,
  });

function mounting(template: Changes, mode: "ro" | "rw", hostPath: string, files: Files = {}) {
  const list = mode === "ro" ? "readOnlyMounts" : "writableMounts";
  const trustEnvelope = { allowHostMounts: true, [list]: [{ hostPath, containerPath: "/m" }] };
  return runRepository({
    ...box({ ...template, trustEnvelope }, [`mount:${mode}:${hostPath}`]),
    ...files,
  });
}

for (const [lack, template] of RUNTIMES) {
  describeUnless(lack, `nothing leaks on ${template.runtime}`, () => {
    it("holds back and masks a secret, and holds back what the host would run", async () => {
      const repo = withSlot(template, { ".gitignore": "*.log\n", "env.sh": "A=1\n" });
      execFileSync("ln", ["-s", "env.sh", join(repo.root, ".envrc")]);
      repo.git("add", "-A");
      repo.git("commit", "-qm", "Link");
      const line = `echo "t=$TOKEN" >>a.txt; printf '\\0%s' "$TOKEN" >data.bin; ln -s "$TOKEN" link
        touch "$TOKEN.txt" "$TOKEN.log"; echo id >>.envrc; echo words >plain.txt`;
      const { code, stderr } = await repo.run(shell(line, "--merge"), { TOKEN });
      expect({ code, stderr }).toMatchObject({
        code: 0,
        stderr: expect.stringContaining("not merged"),
      });
      expect(repo.git("log", "-1", "--format=%s")).toBe("Link");

      const [{ id = "", flagged = [] } = {}] = await repo.runs();
      const masked = "•".repeat(TOKEN.length);
      expect(Object.fromEntries(flagged.map(({ path, reason }) => [path, reason]))).toEqual({
        "a.txt": "holds the secret TOKEN",
        "data.bin": "holds the secret TOKEN",
        link: "holds the secret TOKEN",
        [`${masked}.txt`]: "is named with the secret TOKEN",
        "env.sh": "settings that run on opening the folder",
      });
      const review = async (...args: string[]) => (await repo.sandpact(["review", ...args])).stdout;
      const shown = await review("show", id);
      expect(shown).toContain(`\n+t=${masked}\n`);
      const record = readFileSync(join(repo.root, ".sandpact/runs", id, "run.json"), "utf8");
      const said = [
        stderr,
        record,
        shown,
        await review("show", id, "--json"),
        await review("apply", id),
      ];
      expect(said.join("")).not.toContain(TOKEN);
      expect(readFileSync(join(repo.root, "a.txt"), "utf8")).toBe(`one\nt=${TOKEN}\n`);
    });

    it("names a mount's sockets and pipes, and covers its repositories", async () => {
      const data = folderWith({ "lib/.git/config": "token\n", "lib/code": "code\n" });
      chmodSync(data, 0o755);
      execFileSync("mkfifo", [join(data, "pipe")]);
      const server = createServer().listen(join(data, "lib/svc.sock"));
      onTestFinished(() => void server.close());
      await once(server, "listening");
      expect(
        await mounting(template, "ro", data).run(shell("cat /m/lib/code && ls -A /m/lib/.git")),
      ).toMatchObject({
        code: 0,
        stdout: "code\n",
        stderr: expect.stringContaining('listens at "/m/pipe" and "/m/lib/svc.sock"'),
      });
    });

    describeUnless(BIND_LACK, "with the checkout in a system folder", () => {
      it("shows none of it", async () => {
        const repo = runRepository(box(template));
        chmodSync(repo.root, 0o755);
        const via = [
          "unshare",
          "--mount",
          "sh",
          "-c",
          'mount --bind . /usr/src && cd /usr/src && exec "$@"',
          "sh",
        ];
        const line = "cat a.txt; cat /usr/src/a.txt /usr/src/.git/config";
        expect(await repo.run(shell(line), {}, via)).toMatchObject({ code: 1, stdout: "one\n" });
      });
    });

    it("refuses to run or boot with its own gate writable", async () => {
      const repo = mounting(template, "rw", "./templates");
      const { code, stderr } = await repo.run(shell("echo more >>/m/box/trust-gate-v1.md"));
      expect({ code, stderr }).toMatchObject({
        code: 125,
        stderr: expect.stringContaining("the place of a template"),
      });
      expect((await repo.sandpact(["boot", "box"])).stdout).toContain("the place of a template");
    });
  });
}

describeUnless(BUBBLEWRAP_LACK, "a secret that only the commits hold", () => {
  it("keeps them on a branch", async () => {
    const repo = withSlot({});
    const line = `commit() { git add -A && git -c user.name=A -c user.email=a@example.test commit -q --allow-empty "$@"; }
      commit -m "Use $TOKEN"; commit -m By --author "$TOKEN <a@example.test>"
      echo "$TOKEN" >gone.txt; commit -m Add; rm gone.txt; echo words >plain.txt; commit -m Remove`;
    const { stderr } = await repo.run(shell(line, "--merge"), { TOKEN });
    expect(stderr).toContain("not merged: the change is flagged");
    const [{ branch = "", flagged = [] } = {}] = await repo.runs();
    const commit = (back: number) =>
      `commit ${repo.git("rev-parse", `${branch}~${back}`).slice(0, 12)}`;
    expect(flagged.map(({ path }) => path)).toEqual(["gone.txt", commit(2), commit(3)]);
  });
});
