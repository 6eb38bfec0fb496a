import { expect, it } from "vitest";
import { guardOf } from "./flags.js";

const guard = guardOf("/r", [
  { path: "/r/ops/boxes", reason: "a template" },
  { path: "/r/policy/strict.yaml", reason: "sandpact's config" },
  { path: "/r/tools/on-git", reason: "git hooks" },
  { path: "/elsewhere/src", reason: "git hooks" },
]);

it.each([
  ["ops/Boxes/a/README.md", "a template"],
  ["ops", "a template"],
  ["other/a/Template.YAML", "a template"],
  ["ops/boxes/a/trust-gate-v2.md", "a trust gate"],
  ["sub/sandpact.yml", "sandpact's config"],
  ["policy/strict.yaml", "sandpact's config"],
  [".GitHub/workflows/ci.yml", "CI"],
  [".github", "CI"],
  [".git\u200chub./workflows/ci.yml", "CI"],
  ["app/.devcontainer/Dockerfile", "a dev container"],
  [".husky/pre-commit", "git hooks"],
  ["tools/on-git/pre-push", "git hooks"],
  ["sub/.gitattributes", "git settings"],
  [".gitmodules", "git settings"],
  ["docs/CODEOWNERS", "code owners"],
  [".claude/settings.json", "agent settings"],
  ["AGENTS.md", "agent settings"],
  ["web/.npmrc", "an install script"],
  ["app.code-workspace", "settings that run on opening the folder"],
  ["node_modules/sandpact/bin/sandpact.js", "an installed package"],
  ["ops/boxes-old/a.txt", undefined],
  ["src/hooks/use-state.ts", undefined],
  ["src/templates/page.html", undefined],
  ["xgithub/a", undefined],
  [".gitignore", undefined],
])("takes %s for %s", (path, reason) => {
  expect(guard(path)).toBe(reason);
});
