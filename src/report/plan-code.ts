import type { CodePlan } from "../operations/plan.js";
import { FromEnvironment, type SdkCall } from "../runtimes/e2b/call.js";
import { lines } from "./style.js";

interface Language {
  readonly comment: string;
  readonly indent: string;
  readonly booleans: readonly [no: string, yes: string];
  key(name: string): string;
  /** The escape of a character past U+FFFF. */
  astral(hex: string): string;
}

const TYPESCRIPT: Language = {
  comment: "//",
  indent: "  ",
  booleans: ["false", "true"],
  key(name) {
    // Bare or quoted, it would set the object's prototype.
    if (name === "__proto__") return '["__proto__"]';
    return /^[A-Za-z_]\w*$/.test(name) ? name : literal(name, TYPESCRIPT);
  },
  astral: (hex) => `\\u{${hex}}`,
};

const PYTHON: Language = {
  comment: "#",
  indent: "    ",
  booleans: ["False", "True"],
  key: (name) => literal(name, PYTHON),
  astral: (hex) => `\\U${hex.padStart(8, "0")}`,
};

const TYPESCRIPT_READER = `function required(name: string): string {
  const value = process.env[name];
  if (!value) throw new Error(\`there is no value for \${name} in the environment\`);
  return value;
}`;

const PYTHON_READER = `def required(name: str) -> str:
    value = os.environ.get(name)
    if not value:
        raise RuntimeError(f"there is no value for {name} in the environment")
    return value`;

const PASS_THEM = "Give these to every command, or it runs as the image's own user:";

export function planTypescript(plan: CodePlan): string {
  if (!plan.approved) return "";
  const { create, command, readsEnvironment } = plan.call;
  return lines(
    heading(plan, TYPESCRIPT),
    'import { Sandbox } from "e2b";',
    readsEnvironment ? ["", TYPESCRIPT_READER] : [],
    "",
    `// ${PASS_THEM}`,
    '// await sandbox.commands.run("id", commandOptions);',
    `export const commandOptions = ${literal(command, TYPESCRIPT)};`,
    "",
    `export const sandbox = await Sandbox.create(${literal(create, TYPESCRIPT)});`,
  );
}

export function planPython(plan: CodePlan): string {
  if (!plan.approved) return "";
  const { create, command, readsEnvironment } = plan.call;
  const { indent } = PYTHON;
  return lines(
    heading(plan, PYTHON),
    readsEnvironment ? ["import os", ""] : [],
    "from e2b import Sandbox",
    readsEnvironment ? ["", "", PYTHON_READER, ""] : [],
    "",
    `# ${PASS_THEM}`,
    '# sandbox.commands.run("id", **command_options)',
    `command_options = ${literal(command, PYTHON)}`,
    "",
    "sandbox = Sandbox.create(",
    Object.entries(pythonArguments(create)).map(
      ([name, value]) => `${indent}${name}=${literal(value, PYTHON, indent)},`,
    ),
    ")",
  );
}

/** The Python SDK has the same options in snake case, but counts the lifetime in seconds. */
function pythonArguments({ template, timeoutMs = 0, ...options }: SdkCall["create"]): object {
  const { network, lifecycle } = options;
  return snakeCased({
    template,
    timeout: timeoutMs / 1000,
    ...options,
    network: snakeCased(network as object),
    lifecycle: snakeCased(lifecycle as object),
  });
}

const snakeCased = (options: object) =>
  Object.fromEntries(
    Object.entries(options).map(([name, value]) => [
      name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`),
      value,
    ]),
  );

/**
 * Python takes the file's encoding from its first two lines, and both languages obey a comment that
 * starts with certain words. So a template's text is in neither place.
 */
function heading({ template, grants, notes, call }: CodePlan, language: Language): string[] {
  return [
    "Written by `sandpact plan`. Write it again when the template changes: no gate covers an edit.",
    "",
    `Template: ${template}`,
    `Grants: ${grants.join(", ") || "none"}`,
    "Limits:",
    ...[...notes, ...call.caveats].map((text) => `- ${text}`),
  ].map((line) => `${language.comment} ${ascii(line, language)}`.trimEnd());
}

function literal(value: unknown, language: Language, indent = ""): string {
  if (typeof value === "string") return `"${ascii(value.replace(/["\\]/g, "\\$&"), language)}"`;
  if (typeof value === "boolean") return language.booleans[value ? 1 : 0];
  if (typeof value === "number") return String(value);
  if (value instanceof FromEnvironment) return `required(${literal(value.name, language)})`;
  if (Array.isArray(value)) return `[${value.map((item) => literal(item, language)).join(", ")}]`;
  const inner = indent + language.indent;
  const entries = Object.entries(value as object).map(
    ([name, item]) => `${inner}${language.key(name)}: ${literal(item, language, inner)},\n`,
  );
  return entries.length > 0 ? `{\n${entries.join("")}${indent}}` : "{}";
}

/** Printable ASCII ends no line and hides nothing, and means the same in any file's encoding. */
function ascii(text: string, { astral }: Language): string {
  return text.replace(/[^ -~]/gu, (character) => {
    const hex = (character.codePointAt(0) ?? 0).toString(16);
    return character.length > 1 ? astral(hex) : `\\u${hex.padStart(4, "0")}`;
  });
}
