// Writes each runtime's options.schema.json into the template's schema, for editors to complete.
// That schema must stay one file, since repositories and other programs hold copies of it.
import { readFileSync, writeFileSync } from "node:fs";
import { applyEdits, modify } from "jsonc-parser";
import { OPTION_SCHEMAS, readSchema } from "./generate.js";

const FILE = "schema/template.schema.json";

const definitions = Object.fromEntries(
  OPTION_SCHEMAS.map(([runtime, file]) => {
    const { $schema: _, title: __, ...options } = readSchema(file);
    return [runtime, options];
  }),
);
const runtimes = Object.keys(definitions);
const optionsOf = (runtime) => ({ $ref: `#/dependencies/runtimeOptions/definitions/${runtime}` });
const having = (runtimeOptions) => ({ properties: { runtimeOptions } });

const runtimeOptions = {
  $comment: "For editors. `npm run docs` writes it from each runtime's options.schema.json.",
  allOf: [
    ...runtimes.map((runtime) => ({
      if: { required: ["runtime"], properties: { runtime: { const: runtime } } },
      // biome-ignore lint/suspicious/noThenProperty: It is JSON Schema's keyword.
      then: having(optionsOf(runtime)),
    })),
    // An editor cannot see the runtime that a template inherits, so it offers those of all.
    { if: { required: ["runtime"] }, else: having({ anyOf: runtimes.map(optionsOf) }) },
  ],
  definitions,
};

const text = readFileSync(FILE, "utf8");
const edits = modify(text, ["dependencies"], { runtimeOptions }, {});
writeFileSync(FILE, applyEdits(text, edits));
