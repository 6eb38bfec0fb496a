import { readdirSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { Ajv } from "ajv";
import { describe, expect, test } from "vitest";
import { CHECKOUT } from "./support/cli.js";
import { templateData } from "./support/files.js";

const OPTION_FILES = readdirSync(join(CHECKOUT, "src/runtimes"), {
  recursive: true,
  encoding: "utf8",
})
  .filter((file) => file.endsWith("options.schema.json"))
  .map((file) => `src/runtimes/${file}`);

const WRITTEN_BY_USERS = [
  ...["template", "config", "gate", "golden-case"].map((name) => `schema/${name}.schema.json`),
  ...OPTION_FILES,
];

const schemaIn = (file: string) => JSON.parse(readFileSync(join(CHECKOUT, file), "utf8"));

function isDescribed(field: { description?: string; $ref?: string }, file: string): boolean {
  if (field.description || !field.$ref) return Boolean(field.description);
  const [other, name = ""] = field.$ref.split("#/definitions/");
  return Boolean(schemaIn(other ? `schema/${other}` : file).definitions[name].description);
}

function* undescribed(schema: unknown, file: string): Generator<string> {
  if (typeof schema !== "object" || schema === null) return;
  for (const [name, field] of Object.entries(
    "properties" in schema ? (schema.properties ?? {}) : {},
  ))
    if (!isDescribed(field, file)) yield name;
  for (const child of Object.values(schema)) yield* undescribed(child, file);
}

test.each(WRITTEN_BY_USERS)("%s describes every field for editors", (file) => {
  const { dependencies: _, ...written } = schemaIn(file);
  expect([...undescribed(written, file)]).toEqual([]);
});

describe("runtimeOptions in the editors' schema", () => {
  const schema = schemaIn("schema/template.schema.json");
  const ajv = new Ajv({
    allowUnionTypes: true,
    strictTypes: true,
    keywords: ["patternErrorMessage"],
  });
  const fits = ajv.compile(schema);

  test("are those of each runtime's own schema; if not, run `npm run docs`", () => {
    const own = OPTION_FILES.map((file) => {
      const { $schema: _, title: __, ...options } = schemaIn(file);
      return [basename(dirname(file)), options];
    });
    expect(schema.dependencies.runtimeOptions.definitions).toEqual(Object.fromEntries(own));
  });

  test.each([
    ["kubernetes", { cilium: true }, true],
    ["kubernetes", { cilium: "yes" }, false],
    ["docker", { cilium: true }, false],
    [undefined, { cilium: true }, true],
    [undefined, { port: 22 }, true],
    [undefined, { prot: 22 }, false],
  ])("on %s, %j fits: %s", (runtime, runtimeOptions, expected) => {
    const template = { ...templateData("a"), extends: "b", runtime, runtimeOptions };
    expect(fits(template)).toBe(expected);
  });
});
