import { printable } from "../finding/printable.js";
import type { ExplainedRule, ExplainReport, RuleExample } from "../generated/types.js";
import { header, lines, type Style, table } from "./style.js";

const levelOf = ({ severity, locked, fix }: ExplainedRule) =>
  [severity, locked && "locked", fix && "fixable"].filter(Boolean).join(", ");
const caption = ({ fires, title }: RuleExample) =>
  `${fires ? "Reported" : "Not reported"}: ${title}`;

export function rulesText({ rules }: ExplainReport, style: Style): string {
  const [rule, ...others] = rules;
  if (!rule || others.length > 0) {
    return lines(
      table([
        header(style, "RULE", "LEVEL", "WHAT MUST HOLD"),
        ...rules.map((each) => [each.id, levelOf(each), each.summary]),
      ]),
    );
  }
  return lines(
    `${style.bold(rule.id)} (${levelOf(rule)})`,
    "",
    [rule.summary, "", `Why: ${rule.why}`, `What to do: ${rule.help}`].map(printable),
    rule.fix ? `With --fix: ${rule.fix}` : [],
    rule.examples.flatMap((example) => [
      "",
      `${(example.fires ? style.red : style.green)(caption(example))} ${style.dim(`(a change to ${example.template})`)}`,
      ...example.change
        .trimEnd()
        .split("\n")
        .map((line) => `    ${printable(line)}`),
    ]),
  );
}

/** The rule reference in docs/. Each rule shows one case that it reports and one near miss. */
export function rulesMarkdown({ rules }: ExplainReport): string {
  return lines(
    "# Rules",
    "",
    "<!-- Generated from src/lint/rules/ and golden/ by `npm run docs`. -->",
    "",
    "A [severity or a waiver](config.md) can lift any rule that is not locked. Each example is a",
    "[golden case](config.md#golden-cases): a change to a valid template. `sandpact explain RULE` shows all of a rule's cases.",
    "",
    "| Rule | Level | What must hold |",
    "|---|---|---|",
    rules.map((rule) => `| [${rule.id}](#${rule.id}) | ${levelOf(rule)} | ${rule.summary} |`),
    rules.flatMap((rule) => [
      ...[
        "",
        `## ${rule.id}`,
        "",
        `${rule.summary} ${rule.why}`,
        "",
        `**What to do:** ${rule.help.replaceAll("*", "\\*")}`,
      ],
      ...(rule.fix ? ["", `**With [\`--fix\`](config.md#automatic-fixes):** ${rule.fix}`] : []),
      ...[true, false]
        .flatMap((fires) => rule.examples.find((example) => example.fires === fires) ?? [])
        .flatMap((example) => [
          "",
          "```yaml",
          `# ${caption(example)}`,
          example.change.trimEnd(),
          "```",
        ]),
    ]),
  );
}
