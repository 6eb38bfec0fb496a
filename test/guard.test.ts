import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, it } from "vitest";
import { PACKAGE_TOP } from "../src/package.js";
import { prepare } from "../src/project/prepare.js";
import { locatorFor, selectTemplate } from "../src/project/select.js";
import { guardMounts } from "../src/sandbox/guard-checkout.js";
import { type Files, folderWith, templateFiles } from "./support/files.js";
import { needsPosix } from "./support/posix.js";

/** Guards a template with one mount, in a repository that `shell` has changed. */
async function guarded(mode: "ro" | "rw", hostPath: string, files: Files = {}, shell = ":") {
  needsPosix("sh");
  const list = mode === "ro" ? "readOnlyMounts" : "writableMounts";
  const trustEnvelope = { allowHostMounts: true, [list]: [{ hostPath, containerPath: "/m" }] };
  const template = templateFiles("box", { runtime: "bubblewrap", trustEnvelope });
  const top = folderWith({ ...template, "data/a": "", ...files });
  const cwd = execFileSync("sh", ["-ec", `git init -q; ${shell}; pwd`], { cwd: top })
    .toString()
    .trim();
  const prepared = await prepare(selectTemplate(locatorFor({ cwd }), "box"), { cwd });
  return { top, cwd, ...guardMounts(prepared, { env: { HOME: folderWith() } }, 200) };
}

const GATE = "templates/box/trust-gate-v1.md";

it.each<[string, string, Files, string?]>([
  ["a folder in a registry", "./templates/box/cache", { "templates/box/cache/a": "" }],
  ["what a gate links to", "./data", {}, `ln -s ../../data/a ${GATE}`],
  [
    "a link on the way to a gate",
    "./data",
    { b: "" },
    `ln -s ../b data/hop; ln -s ../../data/hop ${GATE}`,
  ],
  ["what the config links to", "./data", { "data/a": "{}" }, "ln -s data/a sandpact.yaml"],
  [
    "another root's empty registry",
    "./team/boxes",
    { "team/sandpact.yaml": "templates: [boxes]" },
    "mkdir team/boxes",
  ],
  [
    "another root's signers",
    "./data",
    { "team/sandpact.yaml": "gates: { signers: ../data/a, scope: team }" },
  ],
  [
    "a folder in a shared copy",
    "./team/sandpact.shared/keys",
    { "team/sandpact.yaml": "{}", "team/sandpact.shared/keys/a": "" },
  ],
  ["a gate that git ignores", "./data", { ".gitignore": "data", "data/x/trust-gate-v2.md": "" }],
  [
    "what a hook links to",
    "./data",
    {},
    "mkdir -p .git/hooks; ln -s ../../data/a .git/hooks/pre-push",
  ],
  ["the project's sandpact", "./node_modules", { "node_modules/sandpact/a": "" }],
  ["the hooks' command", "./node_modules/.bin", { "node_modules/.bin/sandpact-node": "" }],
  ["the running sandpact", join(PACKAGE_TOP, "bin"), {}],
])("refuses a writable mount of %s", async (_, path, files, shell) => {
  await expect(guarded("rw", path, files, shell)).rejects.toThrow("would let the command change");
});

it("lets a folder of data be written, but for a repository in it", async () => {
  const { top, ...rest } = await guarded("rw", "./data", { "data/lib/.git/config": "" });
  expect(rest).toMatchObject({
    mounts: [
      { guestPath: "/m", mode: "rw" },
      { guestPath: "/m/lib/.git", mode: "ro" },
    ],
    hidden: [top],
    notes: [],
  });
});

it("hides a linked worktree's main checkout too", async () => {
  const linked = join(folderWith(), "linked");
  const commit = "git add -A; git -c user.name=T -c user.email=t@example.test commit -qm base";
  const shell = `${commit}; git worktree add -q --detach ${linked}; cd ${linked}`;
  const { top, hidden } = await guarded("ro", "./data", {}, shell);
  expect(hidden).toEqual([linked, top]);
});

it("names the repositories that are too many to cover", async () => {
  const shell = "seq 65 | sed 's|.*|data/&/.git|' | xargs mkdir -p";
  const { mounts, notes } = await guarded("ro", "./data", {}, shell);
  expect(mounts).toHaveLength(65);
  expect(notes).toEqual([expect.stringMatching(/shows ".*\.git", whose config/)]);
});

it("says when a mount is too large to search", async () => {
  const { notes } = await guarded("ro", "./data", {}, "(cd data; seq 200 | xargs touch)");
  expect(notes).toEqual([expect.stringContaining("too many files to search")]);
});
