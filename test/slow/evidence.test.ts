import { chmodSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import type { BootStatement, StatusReport } from "../../src/generated/types.js";
import { findProgram } from "../../src/host/child.js";
import { bootRoot, localTemplate, wrapped } from "../support/booting.js";
import { BUBBLEWRAP_LACK } from "../support/bubblewrap.js";
import { execute, sandpact } from "../support/cli.js";
import { type Files, folderWith, gateFile, templateFiles, writeFiles } from "../support/files.js";
import { blocksIn, textOf } from "../support/manual.js";
import { describeUnless } from "../support/needs.js";
import { gitIn } from "../support/pull-request.js";
import { digestShown } from "../support/shown.js";

function scene(files: Files) {
  const { root, run, env } = bootRoot(files);
  const file = join(root, "e/a.json");
  return {
    root,
    file,
    env,
    boot: (args: string[] = [], more = {}) => run(["boot", "a", "--evidence", "e", ...args], more),
    statement: (): BootStatement => JSON.parse(readFileSync(file, "utf8")),
  };
}

async function statusIn(root: string, env: NodeJS.ProcessEnv, ...args: string[]) {
  const { stdout } = await sandpact(root, ["status", "--json", ...args], env);
  const { templates, problems }: StatusReport = JSON.parse(stdout);
  return { ...templates[0], problems };
}

/** On a machine with no run log. */
const byEvidence = (root: string, folder = "e") =>
  statusIn(root, { XDG_STATE_HOME: folderWith() }, "--evidence", folder);

function commitAll(root: string): string {
  gitIn(root, "init");
  gitIn(root, "add", "templates");
  gitIn(root, "commit", "-m", "Add a template");
  return gitIn(root, "rev-parse", "HEAD").trim();
}

describeUnless(BUBBLEWRAP_LACK, "boot --evidence", () => {
  it("states what was booted, and proves it in a clone and in no other repository", async () => {
    const files = {
      ...localTemplate("a", {
        preinstalledTools: [{ name: "no-such-tool", required: false }],
        trustEnvelope: { secretSlots: ["TOKEN"], notes: "The test needs it." },
      }),
      ...gateFile("a", ["secret:TOKEN"], { header: { runtime: "bubblewrap" } }),
    };
    const { root, env, boot, statement } = scene(files);
    const commit = commitAll(root);
    expect(await boot()).toMatchObject({ code: 0, stdout: expect.stringContaining("e/a.json") });
    const { subject, predicate } = statement();
    expect(subject).toEqual([{ name: "a", digest: { sha256: await digestShown(root, "a") } }]);
    expect(predicate).toMatchObject({
      result: "WARNED",
      warnedTests: expect.arrayContaining(["tool:no-such-tool"]),
      sandpact: {
        commit: { id: commit, differs: false },
        gate: { file: "trust-gate-v1.md", approvedBy: "@test/security" },
        imageId: expect.stringMatching(/^system:/),
      },
    });
    const held = predicate.sandpact.checks.filter(({ verdict }) => verdict === "held");
    expect(predicate.passedTests).toEqual(held.map(({ check }) => check));
    expect((await statusIn(root, env)).proof).toBe("held");

    const [clone, other] = [folderWith(), folderWith(files)];
    gitIn(clone, "clone", root, ".");
    expect((await byEvidence(clone, join(root, "e"))).proof).toBe("held");
    expect((await statusIn(other, env)).proof).toBe("none");
    expect(await byEvidence(other, join(root, "e"))).toMatchObject({
      proof: "none",
      problems: [expect.stringContaining("is of another repository")],
    });
  });

  it("names a narrowed template by its own digest, which is no proof", async () => {
    const { root, env, boot, statement } = scene(localTemplate("a"));
    commitAll(root);
    await boot(["--set", "compute.timeoutSeconds=60"]);
    expect(statement().predicate.sandpact).toMatchObject({
      verdict: "held",
      asWritten: false,
      commit: { differs: true },
    });
    expect((await statusIn(root, env, "--evidence", "e")).proof).toBe("none");
    writeFiles(root, localTemplate("a", { compute: { timeoutSeconds: 60 } }));
    expect(statement().subject[0]?.digest.sha256).toBe(await digestShown(root, "a"));
  });

  it("leaves no older pass standing after a boot that fails or is refused", async () => {
    const { root, file, env, boot, statement } = scene(localTemplate("a"));
    expect((await boot()).code).toBe(0);
    expect((await boot([], wrapped("bwrap", "exit 1"))).code).toBe(2);
    expect(statement().predicate).toMatchObject({ result: "FAILED", passedTests: [] });
    expect((await statusIn(root, env)).proof).toBe("unproven");

    writeFiles(root, localTemplate("a", { preinstalledTools: [{ name: "no-such-tool" }] }));
    expect((await boot()).code).toBe(1);
    expect(statement().predicate.failedTests).toEqual(["tool:no-such-tool"]);
    expect((await byEvidence(root)).proof).toBe("broken");

    writeFiles(root, templateFiles("a", "id: ["));
    expect((await boot()).code).toBe(1);
    expect(existsSync(file)).toBe(false);
  });

  it("fails when the evidence cannot be written, and replaces no other data", async () => {
    const { root, file, boot } = scene({ ...localTemplate("a"), "e/a.json": '{ "name": "app" }' });
    expect(await boot()).toMatchObject({ code: 2, stderr: expect.stringMatching(/not evidence/) });
    expect(readFileSync(file, "utf8")).toContain("app");

    writeFiles(root, { "e/a.json": "{" });
    // A folder takes the file's place during the boot, which may run as another user.
    chmodSync(join(root, "e"), 0o777);
    const blocking = wrapped("bwrap", `mkdir -p '${file}'; exec "$REAL" "$@"`);
    const failure = { code: 2, stderr: expect.stringContaining("--evidence cannot write") };
    expect(await boot([], blocking)).toMatchObject(failure);
    expect(await boot()).toMatchObject({ ...failure, stdout: "" });
  });
});

it("a boot of an older Dockerfile context says nothing of today's", async () => {
  const { root, env, boot, statement } = scene({
    // With no gate it is refused, so no engine is needed.
    ...templateFiles("a", {
      runtime: "docker",
      baseImage: { dockerfile: "Dockerfile" },
      trustEnvelope: { secretSlots: ["TOKEN"] },
    }),
    "templates/a/Dockerfile": "FROM scratch\nCOPY tool /\n",
    "templates/a/tool": "1",
  });
  commitAll(root);
  expect((await boot()).code).toBe(1);
  expect(statement().predicate.sandpact).toMatchObject({
    builtFrom: expect.stringMatching(/^sha256:/),
    commit: { differs: false },
  });
  expect((await statusIn(root, env, "--evidence", "e")).proof).toBe("unproven");
  writeFiles(root, { "templates/a/tool": "2" });
  expect((await statusIn(root, env, "--evidence", "e")).proof).toBe("stale");
});

const lack = findProgram("actionlint", process) ? undefined : "actionlint is not installed";

describeUnless(lack, "the scheduled workflow in the manual", () => {
  it("passes actionlint", async () => {
    const block = blocksIn(textOf("docs/rollout.md")).find(({ text }) =>
      text.includes("schedule:"),
    );
    const file = join(folderWith({ "status.yml": block?.text ?? "" }), "status.yml");
    expect(await execute("actionlint", [file])).toEqual({ code: 0, stdout: "", stderr: "" });
  });
});
