import { dirname, isAbsolute, posix, resolve } from "node:path";
import { checkSchema } from "../../document/check.js";
import type { Field } from "../../document/field.js";
import { readDocument } from "../../document/read.js";
import { SandpactError } from "../../finding/error.js";
import { locate } from "../../finding/place.js";
import { findSecrets } from "../../finding/secrets.js";
import * as configFormat from "../../generated/config.js";
import type { ExtendsSettings } from "../../generated/types.js";
import { rejectConfig } from "../../registry/config.js";
import { CONFIG_FILES, existing } from "../../registry/layout.js";
import { upToGitTop } from "../../source/ancestors.js";
import type { Tree } from "../../source/tree.js";

/** What a root extends, in a form that is safe to print and to give to git. */
export interface Source {
  readonly root: string;
  /** As the config has it, which is how the lock keeps it. */
  readonly written: ExtendsSettings;
  /** A URL, ssh's short form, or an absolute path. */
  readonly address: string;
  /** The shared config's folder in the repository. Its top is "". */
  readonly folder: string;
}

const URL_FORM = /^(?:(?:https|ssh):\/\/[\w[]|file:\/\/\/)[^\p{C}]+$/u;
const SSH_SHORT_FORM = /^(?:\w[\w.-]*@)?\w[\w.-]+:(?![-:]|\/\/)[^\p{C}\s@]+$/u;
const RELATIVE_PATH = /^\.\.?(?:[/\\]|$)/;
/** ssh needs a user's name. Over https, what looks like one is often a token. */
const CREDENTIAL = /^(?!ssh:|file:)\w+:\/\/[^/]*@|^ssh:\/\/[^/]*(?::|%3a)[^/]*@|^\w+:\/\/.*[?#]/is;
/** Nothing that git would read as an option, a pattern or a part of a refspec. */
const REF = /^[^-+\p{C}\s:*?[\\~^][^\p{C}\s:*?[\\~^]*$/u;

/** The nearest `extends`. It does not ask the `Locator`, to which a damaged copy is an error. */
export function findSource(tree: Tree, configPath?: string): Source {
  for (const folder of upToGitTop(tree, tree.cwd)) {
    const [own] = existing(tree, folder, CONFIG_FILES);
    const source = own && sourceIn(tree, configPath ?? own, folder);
    if (source) return source;
  }
  const source = configPath && sourceIn(tree, configPath, dirname(configPath));
  if (source) return source;
  const fix = `add \`extends: { git: ADDRESS, ref: TAG }\` to ${CONFIG_FILES[0]}`;
  throw new SandpactError("usage", `there is nothing to update: no config has "extends"; ${fix}`);
}

function sourceIn(tree: Tree, path: string, root: string): Source | undefined {
  const document = readDocument(tree, path);
  const { fields, problems } = checkSchema(document.root, configFormat);
  const setting = fields.get("extends");
  const git = setting.get("git");
  // First, since the report of any other fault would quote the line.
  const text = git.unmaskedValue ?? "";
  if (CREDENTIAL.test(text) || findSecrets(text).length > 0 || text !== (git.value ?? "")) {
    const fix = "give the plain address, and keep the credential in git's credential helper";
    throw refusal(git, `extends.git has a login or a query, which may be a credential; ${fix}`);
  }
  rejectConfig([...document.problems, ...problems]);
  const written = setting.value;
  if (!written) return undefined;
  if (!REF.test(written.ref))
    throw refusal(setting.get("ref"), "extends.ref is not the name of a tag, a branch or a commit");
  return { root, written, address: addressOf(git, root), folder: folderOf(setting.get("path")) };
}

function addressOf(git: Field<string>, root: string): string {
  const { value = "" } = git;
  if (isAbsolute(value) || RELATIVE_PATH.test(value)) return resolve(root, value);
  if (URL_FORM.test(value) || SSH_SHORT_FORM.test(value)) return value;
  const forms = "https://HOST/PATH, ssh://USER@HOST/PATH, USER@HOST:PATH, file:///PATH or ../PATH";
  throw refusal(git, `extends.git is not an https, ssh or file address; write it as ${forms}`);
}

function folderOf(path: Field<string>): string {
  const folder = posix.join(".", (path.value ?? "").replaceAll("\\", "/"), ".");
  if (folder.split("/")[0] === "..") throw refusal(path, "extends.path leaves the repository");
  return folder === "." ? "" : folder;
}

/** It names the place and does not quote it, since a malformed address may hold a credential too. */
function refusal({ place }: Field<string>, message: string): SandpactError {
  const { file, line } = locate(place);
  return new SandpactError("usage", `${file}:${line}: ${message}`);
}
