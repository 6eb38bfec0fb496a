import { basename, dirname } from "node:path";
import { SandpactError } from "../../finding/error.js";
import { toFinding } from "../../finding/finding.js";
import { didYouMean, listed, quote } from "../../finding/words.js";
import { auditUnreadable } from "../../lint/rules/audit-unreadable.js";
import { NATIVE_FORMATS } from "../../native/formats.js";
import type { NativeFile, NativeSandbox, ReadContext } from "../../native/sandbox.js";
import { labelOf } from "../../source/tree.js";

export type Importable = NativeSandbox & Required<Pick<NativeSandbox, "runtime">>;

interface Source {
  readonly sandbox: Importable;
  /** All that the file holds. */
  readonly sandboxes: readonly NativeSandbox[];
}

/** The sandbox to import: the one that is named, or else the only one that is no sidecar. */
export function readSource(path: string, context: ReadContext, name?: string): Source {
  const label = quote(labelOf(context.tree, path));
  const { sandboxes, problems } = readFile(path, label, context);
  if (problems.length > 0) {
    const findings = problems.map((problem) => toFinding(problem, auditUnreadable));
    throw new SandpactError("refused", `${label} cannot be parsed`, findings);
  }
  const names = sandboxes.flatMap((sandbox) => sandbox.name ?? []);
  const [chosen, another] = sandboxes.filter((sandbox) =>
    name === undefined ? !sandbox.isSidecar : [sandbox.name, shortName(sandbox)].includes(name),
  );
  if (chosen?.agent)
    throw new SandpactError(
      "usage",
      `${label} sets up ${chosen.agent.tool} on a person's own machine, so it cannot be converted to a template; run \`sandpact new ID --agent NAME\``,
    );
  if (chosen?.runtime && !another)
    return { sandbox: { ...chosen, runtime: chosen.runtime }, sandboxes };
  const choice = names.length > 0 ? `; --sandbox takes ${listed(names, "or")}` : "";
  if (another) throw new SandpactError("usage", `${label} holds several sandboxes${choice}`);
  const missing =
    name === undefined ? choice : ` ${quote(name)}${didYouMean(name, names) || choice}`;
  throw new SandpactError("usage", `${label} holds no sandbox${missing}`);
}

function readFile(path: string, label: string, context: ReadContext): NativeFile {
  const kind = context.tree.kind(path);
  if (!kind && basename(path) === "-")
    throw new SandpactError(
      "usage",
      "import does not read stdin: save the text in a file, and import that",
    );
  if (kind !== "file")
    throw new SandpactError("usage", `${label} ${kind ? "is not a file" : "does not exist"}`);
  for (const format of NATIVE_FORMATS) {
    const file = format.mayRead(basename(path)) ? format.read(path, context) : undefined;
    if (file) return file;
  }
  const formats = listed(NATIVE_FORMATS.map(({ name }) => name));
  throw new SandpactError("usage", `${label} defines no sandbox; the formats are ${formats}`);
}

/** "web" for "Deployment/web". */
function shortName({ name }: NativeSandbox): string | undefined {
  return name?.split("/").at(-1);
}

/** The service or pod, or else the nearest folder that is not a hidden one such as .devcontainer. */
export function defaultId(path: string, sandbox: NativeSandbox, isWholeFile: boolean): string {
  const folder = dirname(path);
  const folderName = basename(basename(folder).startsWith(".") ? dirname(folder) : folder);
  const words = ((!isWholeFile && shortName(sandbox)) || folderName)
    .toLowerCase()
    .match(/[a-z0-9]+/g);
  return words?.join("-").slice(0, 100) ?? "imported";
}
