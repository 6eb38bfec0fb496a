import { join } from "node:path";
import { readText } from "../document/read.js";
import { shellWord } from "../finding/words.js";
import type { Finding } from "../generated/types.js";
import { gateNames } from "../registry/gate.js";
import type { Template } from "../registry/template.js";
import type { Entry, Tree } from "../source/tree.js";

const MENDED_BY_A_GATE = /^gate-(?:unapproved|image|expired|invalid|unused)$/;

/** The usual advice is to draft a gate, which would supersede one that only waits for `git add`. */
export function withUnstagedGate(findings: Finding[], staged: Template, disk: Tree): Finding[] {
  const isMended = ({ rule }: Finding) => MENDED_BY_A_GATE.test(rule);
  const file = findings.some(isMended) && unstagedGate(staged, disk);
  if (!file) return findings;
  const help = `The newest gate on disk is not staged. Run \`git add ${shellWord(file)}\`.`;
  return findings.map((finding) => (isMended(finding) ? { ...finding, help } : finding));
}

function unstagedGate({ folder, gate }: Template, disk: Tree): string | undefined {
  const [newest] = gateNames(entriesOf(disk, folder.path));
  if (!newest || (gate && newest.number < gate.number)) return undefined;
  const { file } = readText(disk, join(folder.path, newest.name));
  // git may have changed the line ends on checkout.
  const inLf = (text: string) => text.replaceAll("\r\n", "\n");
  const isStaged = file.path === gate?.file.path && inLf(file.text) === inLf(gate.file.text);
  return isStaged ? undefined : file.label;
}

/** The folder may be gone from the disk, or unreadable, and that is no fault of the commit. */
function entriesOf(disk: Tree, folder: string): Entry[] {
  try {
    return disk.list(folder);
  } catch {
    return [];
  }
}
