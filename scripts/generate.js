// Turns schema/ into types and precompiled validators in src/generated/.
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { Ajv } from "ajv";
import standaloneCode from "ajv/dist/standalone/index.js";
import addFormats from "ajv-formats";
import { compile } from "json-schema-to-typescript";

const INPUT_FORMATS = [
  "template",
  "config",
  "gate",
  "lock",
  "golden-case",
  "run-record",
  "evidence",
];

export const readSchema = (file) => JSON.parse(readFileSync(`schema/${file}`, "utf8"));

/** Inlined, a schema is simple to walk, and ajv collects its errors in linear time. */
function inlineReferences(schema, file) {
  if (Array.isArray(schema)) return schema.map((item) => inlineReferences(item, file));
  if (typeof schema !== "object" || schema === null) return schema;
  const { $ref, definitions: _, ...rest } = schema;
  const own = Object.entries(rest).map(([key, value]) => [key, inlineReferences(value, file)]);
  if (!$ref) return Object.fromEntries(own);
  const [otherFile, pointer] = $ref.split("#/");
  const targetFile = otherFile || file;
  const target = pointer.split("/").reduce((node, key) => node[key], readSchema(targetFile));
  return { ...inlineReferences(target, targetFile), ...Object.fromEntries(own) };
}

/** Each runtime that takes options keeps their schema in its own folder. */
export const OPTION_SCHEMAS = readdirSync("src/runtimes")
  .map((runtime) => [runtime, `../src/runtimes/${runtime}/options.schema.json`])
  .filter(([, file]) => existsSync(`schema/${file}`));

function writeValidator(name, file) {
  // That part is for editors: sandpact checks runtimeOptions once it knows the inherited runtime.
  const { dependencies: _, ...checked } = readSchema(file);
  const schema = inlineReferences(checked, file);
  const ajv = new Ajv({
    allErrors: true,
    allowUnionTypes: true,
    code: { source: true, esm: true },
    keywords: ["patternErrorMessage"],
  });
  addFormats(ajv, ["date"]);
  const code = standaloneCode(ajv, ajv.compile(schema));
  writeFileSync(
    `src/generated/${name}.js`,
    `${code}\nexport const schema = ${JSON.stringify(schema)};\n`,
  );
  writeFileSync(
    `src/generated/${name}.d.ts`,
    `import type { ValidateFunction } from "ajv";
import type { ${schema.title} } from "./types.js";
export const validate: ValidateFunction<${schema.title}>;
export const schema: object;
`,
  );
}

async function writeTypes() {
  const files = readdirSync("schema", { recursive: true }).filter((file) => file.endsWith(".json"));
  const everything = {
    anyOf: [...files.sort(), ...OPTION_SCHEMAS.map(([, file]) => file)].map((file) => ({
      $ref: file,
    })),
  };
  const options = { cwd: "schema", additionalProperties: false, ignoreMinAndMaxItems: true };
  writeFileSync("src/generated/types.ts", await compile(everything, "AnySchema", options));
}

export async function generate() {
  mkdirSync("src/generated", { recursive: true });
  for (const name of INPUT_FORMATS) writeValidator(name, `${name}.schema.json`);
  for (const [runtime, file] of OPTION_SCHEMAS) writeValidator(`${runtime}-options`, file);
  await writeTypes();
}
