import { createHash } from "node:crypto";
import { realpathSync } from "node:fs";
import { isAbsolute, resolve } from "node:path";
import { canonicalJson } from "../../document/canonical.js";
import { Invalid } from "../../envelope/invalid.js";
import { git } from "../../host/git.js";
import { readBootedFile } from "../../native/template-devcontainer.js";
import { contextOf, imageOf } from "../../registry/image.js";
import { resolvedTemplate } from "../../registry/resolved.js";
import type { Template } from "../../registry/template.js";
import { runtimeOf } from "../../runtimes/planned.js";
import { findCheckout } from "../../source/checkout.js";
import { bytesOf } from "../../source/git-index.js";

/** One version of a template. A boot proves nothing about any other. */
export interface Version {
  /** The SHA-256 of the RFC 8785 JSON of `show`'s template. */
  readonly digest: string;
  /** The digest of the files that it is built from, which the template only names. */
  readonly builtFrom?: string;
}

/** What a boot was of. It has no version if the template could not be read. */
export interface Subject extends Partial<Version> {
  readonly repository: string;
  /** false if `--set` or `--runtime` changed it. */
  readonly asWritten: boolean;
}

export const sha256 = (data: string | Uint8Array) =>
  createHash("sha256").update(data).digest("hex");

export function versionOf(template: Template): Version | undefined {
  const resolved = resolvedTemplate(template);
  const files = builtFrom(template);
  if (!resolved || files instanceof Invalid) return undefined;
  // As `show` prints it, where YAML's .inf is null.
  const digest = sha256(canonicalJson(JSON.parse(JSON.stringify(resolved))));
  return { digest, builtFrom: files };
}

function builtFrom(template: Template): string | Invalid | undefined {
  const image = contextOf(template) && imageOf(template);
  const own = runtimeOf(template)?.needsDevcontainerFile && readBootedFile(template);
  if (!own || image instanceof Invalid) return image;
  // A compose file or a Dockerfile decides what boots as much as the file that names it.
  const paths = [own.file.path, ...own.parts, ...(own.inputs ?? []).map(({ path }) => path)];
  const digests = paths.map((path) => sha256(bytesOf(template.home.tree, path)));
  return `sha256:${sha256([image, ...digests].join())}`;
}

export function isSameVersion(a?: Partial<Version>, b?: Partial<Version>): boolean {
  return a?.digest !== undefined && a.digest === b?.digest && a.builtFrom === b.builtFrom;
}

/** A root's name, which every clone of its repository shares: `git.example/acme/app//tools`. */
export function repositoryOf(root: string): string {
  const checkout = checkoutAround(root);
  if (!checkout) return realpathSync(root);
  const { top, prefix } = checkout;
  const origin = git(top, ["config", "--get", "remote.origin.url"])?.toString().trim();
  const name = origin ? plainOrigin(origin, top) : top;
  return prefix ? `${name}//${prefix.slice(0, -1)}` : name;
}

/** A boot needs no git, so one that git refuses, such as another user's, is only a folder. */
export function checkoutAround(root: string) {
  try {
    return findCheckout(root);
  } catch {
    return undefined;
  }
}

/** The same over https and ssh, and without the credentials that a URL may hold. */
function plainOrigin(origin: string, top: string): string {
  const [, host, path = ""] = /^(?:[\w+]+::)?[\w+]+:\/\/(?:.*@)?([^/:]*)[^/]*(\/[^?#]*)?/.exec(
    origin,
  ) ??
    /^(?:[^/]*@)?([^/:]+):(.*)/.exec(origin) ?? [origin, "", origin];
  const plain = path.replace(/\/?(?:\.git)?\/?$/, "");
  if (!host) return resolve(top, plain);
  return `${host.toLowerCase()}${isAbsolute(plain) ? "" : "/"}${plain}`;
}
