import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { stringify } from "yaml";
import type { UpdateReport } from "../../src/generated/types.js";
import { copyIn, digestOfCopy } from "../../src/registry/shared/copy.js";
import { DiskTree } from "../../src/source/disk.js";
import { reportOf } from "./cli.js";
import type { Files } from "./files.js";
import { PullRequest } from "./pull-request.js";

export const configFile = (settings: object): Files => ({ "sandpact.yaml": stringify(settings) });

export const allowing = (...hosts: string[]) => ({
  policy: { grants: hosts.map((host) => `egress:${host}`) },
});

/** A repository that shares a config. Its first files have the tag v1. */
export class PolicyRepository extends PullRequest {
  readonly address = pathToFileURL(this.root).href;

  constructor(...files: Files[]) {
    super(...files);
    this.git("tag", "v1");
  }

  release(tag: string, ...files: Files[]): this {
    this.write(...files).commit();
    this.git("tag", "--force", tag);
    return this;
  }

  /** A product's config, with some settings of its own. */
  extendedAt(ref: string, own: object = {}): Files {
    return configFile({ extends: { git: this.address, ref }, ...own });
  }
}

export function updateIn(root: string, ...args: string[]) {
  return reportOf<UpdateReport>(root, ["update", ...args]);
}

/** Makes the lock agree with an edited copy, as anyone who can edit the copy can. */
export function relock(root: string, changes: object = {}): void {
  const { folder } = copyIn(root);
  const path = join(folder, "lock.json");
  const digest = digestOfCopy(new DiskTree(root), folder);
  const lock = JSON.parse(readFileSync(path, "utf8"));
  writeFileSync(path, JSON.stringify({ ...lock, digest, ...changes }));
}
