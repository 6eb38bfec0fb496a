import { join } from "node:path";
import { decode, encodingOf } from "../../document/decode.js";
import { SandpactError } from "../../finding/error.js";
import { quote } from "../../finding/words.js";
import type { Config } from "../../registry/config.js";
import { CONFIG_FILES, SHARED_FOLDER } from "../../registry/layout.js";
import type { Project } from "../../registry/project.js";
import { follow } from "../../source/links.js";
import { isWithin, labelOf } from "../../source/tree.js";
import { GITLAB_CI } from "./existing-workflows.js";
import type { Writer } from "./writer.js";

/** In the order in which GitHub looks for the file; the last is GitLab's. */
const PLACES = [
  ".github/CODEOWNERS",
  "CODEOWNERS",
  "docs/CODEOWNERS",
  ".gitlab/CODEOWNERS",
] as const;

const HEADING = "# These decide what a sandbox may do. Keep them last.";

export function requireOwner(owner: string): void {
  if (!/^(?:@[\w.-]+(?:\/[\w.-]+)*|[\w.+-]+@[\w-]+(?:\.[\w-]+)+)$/.test(owner)) {
    const message = `--codeowners takes @user, @org/team or an email address, not ${quote(owner)}`;
    throw new SandpactError("usage", message);
  }
}

/** Makes `owner` the reviewer of gates, config, signers, workflows and the list of reviewers itself. */
export function addCodeowners(writer: Writer, project: Project, top: string, owner: string): void {
  const { tree, config } = project;
  const has = (name: string) => tree.kind(join(top, name));
  // GitLab does not look in .github, and both look at the top.
  const place = PLACES.find(has) ?? PLACES[has(GITLAB_CI) ? 1 : 0];
  const others = [...[GITLAB_CI].filter(has), ...(place === PLACES[0] ? [] : [place])];
  const patterns = [
    "trust-gate-v*.md",
    ...CONFIG_FILES,
    ...(config.shared ? [`${SHARED_FOLDER}/`] : []),
    ...signersOf(config, top),
    "/.github/",
    ...others.map((x) => `/${x}`),
  ];

  const path = join(top, place);
  const label = labelOf(tree, path);
  const before = writer.read(path);
  if (encodingOf(before) !== "utf-8") {
    writer.undone.push(`${label} is not UTF-8, and is kept; save it as that, and run this again.`);
    return;
  }
  const { text } = decode(before);
  const added = linesFor(text, patterns, owner);
  const lineEnd = before.includes("\r\n") ? "\r\n" : "\n";
  // Only appended to, so that every byte of it stays.
  writer.update(path, Buffer.concat([before, Buffer.from(added.join(lineEnd))]));
  if (added.length > 0 && rulesIn(text).length > 0)
    writer.notes.push(`In ${label}, the new lines override earlier owners of the same files.`);
}

/** The file, and where it is a link, all on the way to what it leads to. */
function signersOf({ gates, shared }: Config, top: string): string[] {
  const path = gates.signers?.file.path;
  if (!path || (shared && isWithin(path, shared.root))) return [];
  const { links, end } = follow(path);
  const cwd = follow(top).end;
  // The forges do not agree on how to escape a space or a #.
  return [...links, end]
    .filter((each) => isWithin(each, cwd))
    .map((each) => `/${labelOf({ cwd }, each).replace(/[^\p{L}\p{N}_./-]+/gu, "*")}`);
}

function rulesIn(text: string): string[][] {
  return text.split("\n").flatMap((line) => {
    const words = line.replace(/#.*/, "").match(/\S+/g);
    return words ? [words] : [];
  });
}

function linesFor(text: string, patterns: readonly string[], owner: string): string[] {
  const rules = rulesIn(text);
  // In one of GitLab's optional sections, no review is required.
  const isOptional = text.match(/^\^?\[/gm)?.at(-1) === "^[";
  // The last line that matches wins, and a gate may be under any other owner's folder.
  const lastOfOthers = rules.findLastIndex((rule) => !rule.includes(owner));
  const inForce = isOptional ? [] : rules.slice(lastOfOthers + 1).map(([pattern]) => pattern);
  const missing = patterns.filter((pattern) => !inForce.includes(pattern));
  if (missing.length === 0) return [];
  return [
    ...(/[^\n]$/.test(text) ? [""] : []),
    ...(missing.length < patterns.length ? [] : [...(text.trim() === "" ? [] : [""]), HEADING]),
    ...(isOptional ? ["[sandpact]"] : []),
    ...missing.map((pattern) => `${pattern.padEnd(18)} ${owner}`),
    "",
  ];
}
