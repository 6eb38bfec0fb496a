import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, watch } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { BIN, execute, sandpact } from "./support/cli.js";
import { egressTo, folderWith, templateFiles, writeFiles } from "./support/files.js";
import { IS_WINDOWS } from "./support/posix.js";
import { PullRequest } from "./support/pull-request.js";

const FIXABLE = { runtime: "docker", trustEnvelope: { capAdd: ["SYS_ADMIN"] } };

function contentsOf(root: string): Record<string, string> {
  const files = readdirSync(root, { recursive: true, withFileTypes: true });
  const paths = files.flatMap((file) => (file.isFile() ? join(file.parentPath, file.name) : []));
  return Object.fromEntries(paths.map((path) => [path, readFileSync(path, "utf8")]));
}

describe.skipIf(IS_WINDOWS)("a command that writes", () => {
  test.each([
    ["init", "--workflow"],
    ["init", "--hook"],
    ["new", "other"],
    ["gate", "open"],
    ["validate", "--fix"],
  ])("leaves nothing of %s %s when no byte can be written", async (...args) => {
    const { root } = new PullRequest(templateFiles("open", { trustEnvelope: egressTo("a.test") }));
    await sandpact(root, ["init"]);
    writeFiles(root, templateFiles("fixable", FIXABLE));
    const before = contentsOf(root);
    const limited = 'trap "" XFSZ; ulimit -f 0; exec "$@"';
    const refused = await execute("sh", ["-c", limited, "sh", process.execPath, BIN, ...args], {
      cwd: root,
    });
    expect(refused.code).not.toBe(0);
    expect(refused.stderr).not.toContain("unexpected error");
    expect(contentsOf(root)).toEqual(before);
    await sandpact(root, args);
    expect(contentsOf(root)).not.toEqual(before);
  });

  async function interrupted(root: string, folder: string, args: string[], signal: NodeJS.Signals) {
    const watcher = watch(join(root, folder));
    const child = spawn(process.execPath, [BIN, ...args], { cwd: root, stdio: "ignore" });
    watcher.once("change", () => child.kill(signal));
    const [, endedBy] = await once(child, "exit");
    watcher.close();
    return endedBy;
  }

  test.each(["SIGTERM", "SIGINT"] as const)("leaves no draft of a fix on %s", async (signal) => {
    const ids = Array.from({ length: 40 }, (_, index) => `t${index + 10}`);
    const root = folderWith(Object.assign({}, ...ids.map((id) => templateFiles(id, FIXABLE))));
    const before = Object.keys(contentsOf(root));
    expect(await interrupted(root, "templates/t10", ["validate", "--fix"], signal)).toBe(signal);
    expect(Object.keys(contentsOf(root))).toEqual(before);
  });

  test("finishes a new template that a signal comes into", async () => {
    const root = folderWith(templateFiles("first"));
    await interrupted(root, "templates", ["new", "second", "--from", "e2b-github"], "SIGHUP");
    expect(existsSync(join(root, "templates/second/trust-gate-v1.md"))).toBe(true);
  });
});
