import { join } from "node:path";
import { expect, test } from "vitest";
import { COMMANDS } from "../src/cli/commands/index.js";
import { CHECKOUT } from "./support/cli.js";
import { textOf } from "./support/manual.js";

interface Schema {
  readonly description?: string;
  readonly $ref?: string;
  readonly required?: readonly string[];
  readonly properties?: Readonly<Record<string, Schema>>;
  /** What a template with no parent must state. */
  readonly else?: Schema;
}

const GENERATED_TABLE = /(?<=^<!-- Generated: (\S+) -->\n\n)(?:\|.*\n)+/gm;

/** Subcommands are left to the help of their command. */
function commandRows(): string[][] {
  const firsts = COMMANDS.filter(
    (command) => command === COMMANDS.find(({ paths }) => paths[0]?.[0] === command.paths[0]?.[0]),
  );
  const rows = firsts.map(({ paths, usage }) => [
    `\`${paths[0]?.join(" ")}\``,
    usage.description ?? "",
  ]);
  return [["Command", "What it does"], ...rows];
}

/** `name` is a schema, such as `template`, or a field of one, such as `template.compute`. */
function fieldRows(name: string): string[][] {
  const [file, field] = name.split(".");
  const whole = JSON.parse(textOf(`schema/${file}.schema.json`));
  const partOf = (schema?: Schema) => (field ? schema?.properties?.[field] : schema);
  const required = [whole, whole.else].flatMap((schema) => partOf(schema)?.required ?? []);
  const rows = Object.entries(partOf(whole)?.properties ?? {})
    .filter(([key]) => key !== "$schema")
    .map(([key, { description, $ref = "" }]) => {
      const meaning: string =
        description ?? whole.definitions[$ref.split("/").pop() ?? ""].description;
      return [required.includes(key) ? `**\`${key}\`**` : `\`${key}\``, meaning];
    });
  return [["Field", "Meaning"], ...rows];
}

function table(name: string): string {
  const [columns = [], ...rows] = name === "commands" ? commandRows() : fieldRows(name);
  return [columns, columns.map(() => "---"), ...rows]
    .map((cells) => `| ${cells.join(" | ")} |\n`)
    .join("");
}

test.each(["docs/cli.md", "docs/template.md", "docs/config.md"])(
  "%s has current tables (`npm run docs` writes them)",
  async (page) => {
    const text = textOf(page);
    expect(text).toMatch(GENERATED_TABLE);
    const current = text.replace(GENERATED_TABLE, (_, name) => table(name));
    await expect(current).toMatchFileSnapshot(join(CHECKOUT, page));
  },
);
