import { execFileSync } from "node:child_process";
import { chmodSync, cpSync, existsSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, it } from "vitest";
import type { BootReport, PlanReport } from "../../src/generated/types.js";
import { findProgram } from "../../src/host/child.js";
import { bootRoot } from "../support/booting.js";
import { BUBBLEWRAP_LACK, ROOT_LACK } from "../support/bubblewrap.js";
import { CHECKOUT, execute, type Outcome, reportOf } from "../support/cli.js";
import { type Changes, type Files, folderWith } from "../support/files.js";
import { layOut } from "../support/layout.js";
import { describeUnless } from "../support/needs.js";
import { box, runRepository } from "../support/running.js";

const PYTHON = "/usr/bin/python3";
const SYSTEM = "/usr/sbin:/usr/bin:/sbin:/bin";
const NODE = ".nvm/versions/node/v20.0.0";

const fromHost = (names: readonly string[], changes: Changes = {}) =>
  box(
    { preinstalledTools: names.map((name) => ({ name, fromHost: true })), ...changes },
    names.map((name) => `tool:${name}`),
  );

/** Only its owner may enter it, as with /root. */
function homeWith(files: Files) {
  const HOME = folderWith();
  layOut(HOME, files);
  return { HOME, PATH: `${SYSTEM}:${dirname(process.execPath)}` };
}

const checksOf = ({ stdout }: Outcome) =>
  Object.fromEntries(
    ((JSON.parse(stdout) as BootReport).results[0]?.checks ?? []).map((each) => [each.check, each]),
  );

const INSTALLED = {
  ".local/bin/native": "-> @TOP@/.local/share/native/versions/1.2.3",
  ".local/share/native/versions/1.2.3": "#!/bin/sh\necho native 1.2.3\n",
  ".local/bin/neighbour": "#!/bin/sh\n",
  ".local/share/notes": "",
};

it("says in each plan where a tool comes from", async () => {
  const cwd = folderWith(fromHost(["native"]));
  const reasonOn = async (runtime: string) => {
    const { report } = await reportOf<PlanReport>(cwd, ["plan", "box", "--runtime", runtime]);
    return report.enforcement.find(({ field }) => field === "tools")?.reason;
  };
  expect(await reasonOn("bubblewrap")).toContain("read-only at their own paths");
  expect(await reasonOn("ssh")).toContain("the remote machine must have each tool");
});

const lack = BUBBLEWRAP_LACK ?? (existsSync(PYTHON) ? undefined : `it needs ${PYTHON}`);

describeUnless(lack, "tools from the host", () => {
  it("runs those of nvm, pipx, a venv and ~/.local, and shows nothing else", async () => {
    const [pipx, global] = [".local/share/pipx/venvs/lint", `${NODE}/lib/node_modules`];
    const env = homeWith({
      ...INSTALLED,
      [`${NODE}/bin/npm`]: "-> ../lib/node_modules/npm/bin/npm-cli.js",
      [`${NODE}/bin/agent`]: "-> ../lib/node_modules/agent/cli.js",
      [`${NODE}/etc/npmrc`]: "",
      [`${global}/agent/cli.js`]:
        '#!/usr/bin/env node\nconsole.log(require("agent-linux"), process.execPath);\n',
      [`${global}/agent/package.json`]: '{"optionalDependencies":{"agent-linux":"1"}}',
      [`${global}/agent/.git/config`]: "",
      [`${global}/agent-linux/index.js`]: 'module.exports = "agent";',
      [`${global}/other/index.js`]: "",
      ".local/bin/lint": `-> @TOP@/${pipx}/bin/lint`,
      [`${pipx}/bin/lint`]: `#!@TOP@/${pipx}/bin/python\nimport sys; print(sys.prefix)\n`,
    });
    const { HOME } = env;
    const npm = realpathSync(findProgram("npm", process) ?? "");
    cpSync(process.execPath, join(HOME, NODE, "bin/node"));
    execFileSync("cp", ["-RL", join(npm, "../.."), join(HOME, global, "npm")]);
    for (const venv of [pipx, "venv"])
      execFileSync(PYTHON, ["-m", "venv", "--without-pip", join(HOME, venv)]);

    const unseen = [
      ".local/bin/neighbour",
      ".local/share/notes",
      `${NODE}/etc`,
      `${global}/other`,
      `${global}/agent/.git/config`,
    ];
    const script = `native; agent; lint; python3 -c 'import sys; print(sys.prefix)'
      npm --no-update-notifier prefix -g
      for path in ${unseen.join(" ")}; do test -e ${HOME}/$path && echo sees $path; done
      for path in venv/x ${NODE}/bin/node; do touch ${HOME}/$path 2>/dev/null && echo writes $path; done
      echo $PATH; echo two >a.txt`;
    const names = ["native", "agent", "lint", "python3", "npm"];
    const repository = runRepository(fromHost(names, { env: { PATH: "/mine:/usr/bin:/bin" } }));
    const PATH = `${HOME}/venv/bin:${HOME}/${NODE}/bin:${env.PATH}`;
    const { code, stdout, stderr } = await repository.run(["box", "--", "sh", "-c", script], {
      HOME,
      PATH,
    });
    expect(stdout.replaceAll(HOME, "~").trim().split("\n"), stderr).toEqual([
      "native 1.2.3",
      `agent ~/${NODE}/bin/node`,
      `~/${pipx}`,
      "~/venv",
      `~/${NODE}`,
      `/mine:~/venv/bin:~/${NODE}/bin:~/.local/bin:/usr/bin:/bin`,
    ]);
    expect(code).toBe(0);
    expect(await repository.patches()).toEqual([expect.stringContaining("+two")]);
  });

  it("proves the mounts read-only, and says what a missing tool needs", async () => {
    const env = homeWith(INSTALLED);
    const preinstalledTools = [
      { name: "native", fromHost: true, version: "1.2" },
      { name: "absent", fromHost: true, required: false },
      { name: "neighbour", required: false },
    ];
    const { run } = bootRoot(box({ preinstalledTools }, ["tool:native", "tool:absent"]));
    const outcome = await run(["boot", "box", "--json"], env);
    expect(checksOf(outcome)).toMatchObject({
      mounts: { verdict: "held", observed: `${env.HOME}/.local/share/native/versions/1.2.3 (ro)` },
      "tool:native": { verdict: "held", observed: "1.2.3" },
      "tool:absent": { verdict: "broken", observed: "not found", optional: true },
      "tool:neighbour": {
        observed: `not found; this machine has it at ${env.HOME}/.local/bin/neighbour: add \`fromHost: true\` to its entry in preinstalledTools, and tool:neighbour to the gate`,
      },
    });
    expect(outcome.code).toBe(0);
  });

  it.each<[string, Files, string]>([
    ["is missing", {}, "native is neither on the PATH"],
    ["leads into ~/.ssh", { "bin/native": "-> ../.ssh/id", ".ssh/id": "" }, "exposes credentials"],
  ])("refuses one that %s before it makes a sandbox", async (_, files, cause) => {
    const repository = runRepository(fromHost(["native"]));
    const { code, stderr } = await repository.run(["box", "--", "true"], homeWith(files));
    expect(stderr).toContain(cause);
    expect(code).toBe(125);
    expect(repository.leftInTmp()).toEqual([]);
  });

  it("refuses to show a brokered secret's file through a tool's folder", async () => {
    const env = homeWith({
      "bin/native": "-> ../native-1.0/run",
      "native-1.0/run": "",
      "native-1.0/keys": "KEY=value-of-key\n",
    });
    const trustEnvelope = {
      allowNetworkEgress: true,
      notes: "The test needs this one host.",
      allowedEgressDomains: ["api.test"],
      brokeredSecrets: [{ name: "KEY", hosts: ["api.test"] }],
    };
    const files = box({ preinstalledTools: [{ name: "native", fromHost: true }], trustEnvelope }, [
      "tool:native",
      "egress:api.test",
      "broker:KEY@api.test",
    ]);
    const args = ["box", "--secrets-file", join(env.HOME, "native-1.0/keys"), "--", "true"];
    const { stderr } = await runRepository(files).run(args, env);
    expect(stderr).toContain("could read the brokered KEY");
  });
});

describeUnless(ROOT_LACK, "tools from the host, with root", () => {
  it("tells root of one that only root may read", async () => {
    const env = homeWith({ "bin/native": "#!/bin/sh\n" });
    chmodSync(join(env.HOME, "bin/native"), 0o700);
    const outcome = await bootRoot(fromHost(["native"])).run(["boot", "box", "--json"], env);
    expect(checksOf(outcome)["tool:native"]?.observed).toContain("chmod -R o+rX");
  });

  it("makes room for one in an image of the template's own", async () => {
    const env = homeWith({ "bin/native": "-> /opt/native/run" });
    const [image, opt] = [folderWith(), folderWith()];
    for (const folder of [image, opt]) chmodSync(folder, 0o755);
    layOut(opt, { "native/run": "#!/bin/sh\necho 1.2.3\n" });
    layOut(image, {
      "opt/of-image": "",
      "usr/.keep": "",
      bin: "-> usr/bin",
      lib: "-> usr/lib",
      lib64: "-> usr/lib64",
    });
    const script = `mount --bind "$1" /opt; mount --rbind /usr "$2/usr"; shift 2; exec "$@"`;
    const via = ["unshare", "--mount", "sh", "-ec", script, "sh", opt, image];
    const repository = runRepository(fromHost(["native"], { baseImage: { source: image } }));
    const { stdout, stderr } = await repository.run(
      ["box", "--", "sh", "-c", "native; ls /opt"],
      env,
      via,
    );
    expect(stdout, stderr).toBe("1.2.3\nnative\nof-image\n");
  });

  it("gives an ordinary user, whose home is /home/sandbox, a private tool", async () => {
    const [copy, home] = [folderWith(), folderWith()];
    for (const part of ["bin", "dist", "templates", "schema", "package.json"])
      cpSync(join(CHECKOUT, part), join(copy, part), { recursive: true });
    cpSync(process.execPath, join(copy, "node"));
    chmodSync(copy, 0o755);
    layOut(join(home, "sandbox"), {
      ...INSTALLED,
      ".local/bin/native": "-> ../share/native/versions/1.2.3",
    });
    layOut(join(home, "sandbox/project"), fromHost(["native"]));
    const script = `chown -R 4242:4242 "$1"; chmod -R go= "$1"; mount --bind "$1" /home; cd /home/sandbox/project
      exec setpriv --reuid 4242 --regid 4242 --clear-groups "$2/node" "$2/bin/sandpact.js" boot box --json`;
    const outcome = await execute("unshare", ["--mount", "sh", "-ec", script, "sh", home, copy], {
      env: { PATH: SYSTEM, HOME: "/home/sandbox" },
    });
    expect(checksOf(outcome)).toMatchObject({
      mounts: { verdict: "held" },
      "tool:native": { verdict: "held", observed: "/home/sandbox/.local/bin/native" },
    });
  });
});
