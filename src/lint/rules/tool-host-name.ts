import { posix } from "node:path";
import type { Given } from "../../document/field.js";
import { parseGrant } from "../../envelope/grant.js";
import { Invalid } from "../../envelope/invalid.js";
import { quote } from "../../finding/words.js";
import type { Template } from "../../registry/template.js";
import type { Rule } from "../rule.js";

export const toolHostName: Rule = {
  id: "tool-host-name",
  category: "access",
  severity: "error",
  locked: true,
  summary: "A tool with `fromHost` is a program's bare name.",
  why: "It is looked for on each machine that runs the template, and approved by that name. A path would be a mount that no gate shows.",
  help: "Write the name as you would type it in a shell, or remove fromHost.",

  *template(template) {
    for (const { value, place } of misnamedHostTools(template)) {
      const bare = posix.basename(value);
      yield {
        at: place,
        subject: value,
        message: `${quote(value)} is not a program's bare name, which fromHost needs`,
        help: isBare(bare) ? `Write ${quote(bare)}, or remove fromHost.` : undefined,
      };
    }
  },
};

const isBare = (name: string) => !(parseGrant(`tool:${name}`) instanceof Invalid);

export function misnamedHostTools({ fields }: Template): Given<string>[] {
  return fields
    .get("preinstalledTools")
    .items()
    .filter((tool) => tool.get("fromHost").value)
    .map((tool) => tool.get("name"))
    .filter((name) => name.isGiven())
    .filter(({ value }) => !isBare(value));
}
