import { basename } from "node:path";
import type { Hover, Position } from "vscode-languageserver";
import { formatGrant } from "../envelope/grant.js";
import type { Location } from "../finding/place.js";
import { maskSecrets } from "../finding/secrets.js";
import { type Approval, approvalsIn, ruleOver } from "../operations/editor/about.js";
import { code } from "../report/markdown.js";
import type { OpenFile, OpenFiles } from "./open-files.js";

/** A user's text, in which no link, image or HTML takes effect. */
const inert = (text: string) => code(maskSecrets(text));

const LACKS = {
  unlisted: "does not cover it",
  "other-image": "does not approve the template's image",
  invalid: "is not valid",
};

export async function hoverAt(
  files: OpenFiles,
  file: OpenFile,
  position: Position,
): Promise<Hover | null> {
  const isHere = (at: Location) => files.touches(at, { start: position, end: position });
  const { findings } = await files.verdictOn(file);
  const ids = new Set(findings.filter(isHere).map(({ rule }) => rule));
  const reasons = await Promise.all(Array.from(ids, (id) => reasonFor(files, file, id)));
  const approvals = await approvalsIn(files.anew().locator, file.path);
  const sections = [
    ...reasons.flat(),
    ...approvals.filter(({ at }) => isHere(at)).map(approvalText),
  ];
  if (sections.length === 0) return null;
  return { contents: { kind: "markdown", value: [...new Set(sections)].join("\n\n") } };
}

async function reasonFor({ locator }: OpenFiles, { path }: OpenFile, id: string) {
  const found = await ruleOver(locator, path, id);
  if (!found) return [];
  const { summary, why } = found.rule;
  const [title, reason] = found.isBuiltIn ? [summary, why] : [summary, why].map(inert);
  return [`${inert(id)}: ${title}\n\n${reason}`];
}

function approvalText({ grant, state, gate }: Approval): string {
  const name = inert(formatGrant(grant));
  if (state === "archived") return `${name} needs no approval, since the template is archived.`;
  if (state === "forbidden") return `${name} cannot be approved: the policy forbids it.`;
  if (!gate || state === "ungated") return `${name} is not approved: the template has no gate.`;
  const field = (key: "approvedBy" | "date" | "expires") => inert(gate.header.get(key).value ?? "");
  const source = inert(basename(gate.file.path));
  if (state === "approved") {
    const until = gate.header.get("expires").isGiven() ? `, until ${field("expires")}` : "";
    return `${name} is approved in ${source} by ${field("approvedBy")} on ${field("date")}${until}.`;
  }
  if (state === "expired")
    return `${name} is not approved: ${source} expired on ${field("expires")}.`;
  return `${name} is not approved: ${source} ${LACKS[state]}.`;
}
