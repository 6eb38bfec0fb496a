import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { beforeAll, expect, it } from "vitest";
import { stringify } from "yaml";
import { execute } from "./support/cli.js";
import { egressTo, type Files, gateFile, templateFiles } from "./support/files.js";
import { describeUnless } from "./support/needs.js";
import { scratchFolder, snapshotInto, USER_ENV } from "./support/package.js";
import { PullRequest } from "./support/pull-request.js";

const lack = spawnSync("pre-commit", ["--version"]).error && "pre-commit is not on the PATH";

const WIDE = templateFiles("agent", { trustEnvelope: egressTo("api.acme.test") });
const GATE = gateFile("agent", ["egress:api.acme.test"]);
const compose = (settings: object = {}): Files => ({
  "compose.yaml": stringify({ services: { agent: { image: "debian:12", ...settings } } }),
});

describeUnless(lack, "the hooks, installed by pre-commit from a clone", () => {
  const scratch = scratchFolder();
  const env = {
    ...USER_ENV,
    GIT_CONFIG_GLOBAL: "/dev/null",
    PRE_COMMIT_HOME: join(scratch, "home"),
  };
  let config = "";

  beforeAll(async () => {
    const repo = join(scratch, "sandpact");
    const { commit: rev } = await snapshotInto(repo);
    config = stringify({
      // Otherwise pre-commit may download a Node of its own.
      default_language_version: { node: "system" },
      repos: [{ repo, rev, hooks: [{ id: "sandpact-validate" }, { id: "sandpact-audit" }] }],
    });
  });

  async function hooked(...files: Files[]) {
    const repo = new PullRequest(compose(), { ".pre-commit-config.yaml": config }, ...files);
    const options = { cwd: repo.root, env };
    const installed = await execute("pre-commit", ["install", "--install-hooks"], options);
    expect(installed.code, installed.stdout + installed.stderr).toBe(0);
    repo.git("config", "user.name", "test");
    repo.git("config", "user.email", "test@sandpact.test");

    /** The rules that blocked a commit, or "committed". */
    async function commit(...args: string[]) {
      const before = repo.git("rev-parse", "HEAD");
      const { stderr } = await execute("git", ["commit", "--message=A change", ...args], options);
      if (repo.git("rev-parse", "HEAD") !== before) return "committed";
      return (
        Array.from(stderr.matchAll(/: error: .* \[([\w-]+)\]$/gm), ([, rule]) => rule).join() ||
        stderr
      );
    }
    return { repo, commit };
  }

  it("block a wider template until its gate is staged too", async () => {
    const { repo, commit } = await hooked(templateFiles("agent"));
    repo.write(WIDE, GATE);
    expect(await commit("--all")).toBe("gate-unapproved");
    repo.git("add", "--all");
    expect(await commit()).toBe("committed");
  });

  it("block a commit that only deletes a gate", async () => {
    const { repo, commit } = await hooked(WIDE, GATE);
    repo.git("rm", ...Object.keys(GATE));
    expect(await commit()).toBe("gate-unapproved");
  });

  it("block a commit that only changes the config", async () => {
    const { repo, commit } = await hooked(templateFiles("agent"));
    repo.write({ "sandpact.yaml": "policy: { runtimes: [vercel] }" }).git("add", "--all");
    expect(await commit()).toContain("policy-runtime");
  });

  it("block a privileged container, and the removal of its waiver", async () => {
    const { repo, commit } = await hooked(templateFiles("agent"));
    repo.write(compose({ privileged: true }));
    expect(await commit("--all")).toBe("audit-privileged");
    const waivers = [
      { rule: "audit-privileged", file: "compose.yaml", reason: "It builds images." },
    ];
    repo.write({ "sandpact.yaml": stringify({ waivers }) }).git("add", "--all");
    expect(await commit()).toBe("committed");
    repo.git("rm", "sandpact.yaml");
    expect(await commit()).toBe("audit-privileged");
  });
});
