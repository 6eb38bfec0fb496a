import { relative, sep } from "node:path";
import type { RunRecord } from "../../generated/types.js";
import type { Trusted } from "../../sandbox/trusted-files.js";

export type Flag = NonNullable<RunRecord["flagged"]>[number];

/** Names of files or folders at any depth, in lower case. `*` stands for any part of a name. */
const GUARDED_NAMES = {
  "the shared policy": "sandpact.shared",
  "a trust gate": "trust-gate*.md",
  "a template": "template.yaml template.yml template.json",
  "sandpact's config": "sandpact.yaml sandpact.yml",
  "saved runs": ".sandpact",
  "code owners": "codeowners",
  "git settings": ".git .gitattributes .gitmodules .lfsconfig",
  "git hooks":
    ".husky .githooks .git-hooks .hooks githooks git-hooks .lefthook* lefthook*.yml lefthook*.yaml lefthook*.toml lefthook*.json .pre-commit-*.yaml prek.toml .huskyrc* .lintstagedrc* lint-staged.config.* .simple-git-hooks* simple-git-hooks.* .overcommit.yml .cargo-husky",
  CI: ".github .gitlab .gitlab-ci* .gitea .forgejo .circleci .buildkite .woodpecker* .drone.yml .travis.yml jenkinsfile* azure-pipelines*.yml azure-pipelines*.yaml bitbucket-pipelines.yml action.yml action.yaml cloudbuild*.yaml cloudbuild*.yml buildspec*.yml appveyor.yml .appveyor.yml .cirrus.yml .semaphore .teamcity .tekton",
  "a dev container": ".devcontainer .devcontainer.json devcontainer*.json",
  "a sandbox's settings": "compose*.yaml compose*.yml docker-compose* fly.toml e2b.toml",
  "agent settings":
    ".claude .claude.json claude.md claude.local.md agents.md gemini.md .agents .codex .gemini .cursor .cursorrules .windsurf .windsurfrules agents.override.md qwen.md .qwen .claude-plugin .cline .clinerules .roo .roomodes .kiro .continue .amazonq .junie .augment .factory .amp .openhands .goosehints .aider.conf.yml .opencode opencode.json* .mcp.json *srt-settings*.json managed-settings.json managed-mcp.json .sandcastle",
  "settings that run on opening the folder":
    ".vscode *.code-workspace .idea .zed .helix .exrc .nvim.lua .nvimrc .lvimrc .dir-locals.el .envrc .envrc.* .direnv .mise .mise*.toml mise.toml mise.*.toml flake.nix shell.nix devenv.nix devbox.json .gitpod.yml .replit .idx vagrantfile",
  "an install script":
    ".npmrc .yarnrc .yarnrc.yml .yarn .pnp.* .pnpmfile.* pnpm-workspace.yaml bunfig.toml binding.gyp sitecustomize.py usercustomize.py .cargo gemfile *.gemspec extconf.rb .bundle podfile brewfile .mvn mvnw gradlew gradle-wrapper.*",
  "an installed package": "node_modules",
};

const GUARDS = Object.entries(GUARDED_NAMES).map(([reason, names]) => {
  const choices = names.replaceAll(".", "\\.").replaceAll("*", "[^/]*").replaceAll(" ", "|");
  return { reason, pattern: new RegExp(`/(?:${choices})/`) };
});

/** As the most lenient file system sees a path, with a slash at each end. */
export function foldedPath(path: string): string {
  const name = path.normalize("NFKC").toLowerCase().replaceAll("\\", "/");
  const parts = name.replace(/\p{Default_Ignorable_Code_Point}/gu, "").split("/");
  return `/${parts.map((part) => part.replace(/(?<![. ])[. ]+$/, "")).join("/")}/`;
}

/**
 * Says why a change to a path, given from `top`, alters what a later sandbox may do or what runs
 * outside one: by its name, or by its place among the `trusted`.
 */
export function guardOf(top: string, trusted: readonly Trusted[] = []) {
  const [places, above] = [new Map<string, string>(), new Map<string, string>()];
  for (const { path, reason } of trusted.toReversed()) {
    const at = foldedPath(relative(top, path).replaceAll(sep, "/"));
    places.set(at, reason);
    // A link in place of a folder above a trusted place changes all that is in it.
    for (const folder of startsOf(at)) above.set(folder, reason);
  }
  return (path: string): string | undefined => {
    const name = foldedPath(path);
    return (
      GUARDS.find(({ pattern }) => pattern.test(name))?.reason ??
      startsOf(name)
        .map((start) => places.get(start))
        .find(Boolean) ??
      above.get(name)
    );
  };
}

const startsOf = (folded: string) =>
  Array.from(folded.matchAll(/(?<!^)\//g), ({ index }) => folded.slice(0, index + 1));
