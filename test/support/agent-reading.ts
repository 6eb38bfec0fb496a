import { join } from "node:path";
import { formatGrant, grantValue } from "../../src/envelope/grant.js";
import { findNativeFiles, readNativeFiles } from "../../src/native/discover.js";
import type { NativeGrant } from "../../src/native/sandbox.js";
import { DiskTree } from "../../src/source/disk.js";
import { type Files, folderWith } from "./files.js";

export const GIT = { ".git/HEAD": "ref: refs/heads/main\n" };

function spelt({ grant }: NativeGrant): string {
  const value = grantValue(grant);
  return value === undefined ? formatGrant(grant) : `${formatGrant(grant)} ${value}`;
}

const lines = (grants: readonly NativeGrant[] = []) => [...new Set(grants.map(spelt))].sort();

/** What the readers make of a repository, and of the agent's sandbox in one folder of it. */
export function readingIn(root: string, project = ".") {
  const tree = new DiskTree(root);
  const found = readNativeFiles(tree, findNativeFiles(tree, [root]));
  const sandboxes = found.flatMap((file) => file.sandboxes);
  const sandbox = sandboxes.find(({ agent }) => agent?.project === join(root, project));
  return {
    found,
    sandbox,
    files: found.map(({ file }) => file.label),
    problems: found.flatMap(({ problems }) => problems.map(({ message }) => message)),
    grants: lines(sandbox?.granted),
    /** Without what the tool grants by default. */
    asked: lines(sandbox?.granted.filter(({ byDefault }) => !byDefault)),
    asks: lines(sandbox?.agent?.asks),
    denies: lines(sandbox?.agent?.denies),
    remarks: sandbox?.remarks.map(({ kind, subject }) => `${kind} ${subject}`) ?? [],
    isMentioned: sandbox?.agent?.mentionsSandbox,
    /** The file and line of a grant. */
    placeOf(name: string) {
      const at = sandbox?.granted.find((each) => spelt(each) === name)?.at;
      return at && `${at.file.label}:${at.file.text.slice(0, at.start).split("\n").length}`;
    },
  };
}

export const readingOf = (files: Files, project?: string) =>
  readingIn(folderWith({ ...GIT, ...files }), project);
