// Builds dist/: the bundle, an ES module entry for the library, its types and a list of what it holds.
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { build } from "esbuild";
import { generate } from "./generate.js";
import { writeThirdParty } from "./third-party.js";

const require = createRequire(import.meta.url);
const ts = require("typescript");
const manifest = require("../package.json");

/** What few runs need is a file of its own, which the others never load. */
const APART = [
  { name: "toml", entry: "toml-eslint-parser", importedAs: /^toml-eslint-parser$/ },
  {
    name: "minisearch",
    entry: "src/operations/recall/minisearch.ts",
    importedAs: /^\.\/minisearch\.js$/,
  },
  { name: "ajv", entry: "ajv", importedAs: /^ajv$/ },
  { name: "fast-glob", entry: "fast-glob", importedAs: /^fast-glob$/ },
  { name: "tldts", entry: "tldts", importedAs: /^tldts$/ },
  { name: "unbash", entry: "unbash", importedAs: /^unbash$/ },
  { name: "undici", entry: "undici", importedAs: /^undici$/ },
  { name: "ws", entry: "ws", importedAs: /^ws$/ },
  { name: "authority", entry: "src/egress/authority.ts", importedAs: /^\.\/authority\.js$/ },
  { name: "mcp-sdk", entry: "src/mcp/mcp-sdk.ts", importedAs: /^\.\/mcp-sdk\.js$/ },
  { name: "lsp-sdk", entry: "src/lsp/lsp-sdk.ts", importedAs: /^\.\/lsp-sdk\.js$/ },
];

const keptApart = {
  name: "kept-apart",
  setup(build) {
    for (const { name, importedAs } of APART)
      build.onResolve({ filter: importedAs }, ({ kind, path }) => {
        // An `import()` left in a bundle would be resolved from bin/, so it becomes a `require`.
        if (kind === "dynamic-import") return { path, namespace: "required" };
        return kind === "entry-point" ? undefined : { path: `./${name}.cjs`, external: true };
      });
    build.onLoad({ filter: /./, namespace: "required" }, ({ path }) => ({
      contents: `module.exports = require(${JSON.stringify(path)});`,
    }));
  },
};

/** `import script from "../guest/name.sh?raw"` gives the file's text. */
const rawText = {
  name: "raw-text",
  setup(build) {
    build.onLoad({ filter: /[\\/]guest[\\/]/ }, ({ path, suffix }) =>
      suffix === "?raw" ? { contents: readFileSync(path), loader: "text" } : undefined,
    );
  },
};

/** Leaves one command in the list of commands, and so the others' code out of the bundle. */
const onlyValidate = {
  name: "only-validate",
  setup(build) {
    build.onLoad({ filter: /src[\\/]cli[\\/]commands[\\/]index\.ts$/ }, () => ({
      contents: `import { ValidateCommand } from "./validate.js";
        export const COMMANDS = [ValidateCommand];`,
    }));
    // These are imported only to start a sandbox, which `validate` never does.
    build.onResolve(
      { filter: /^\.\/launch\.js$|\/operations\/run\/index\.js$|\/terminal\.js$/ },
      ({ kind }) => (kind === "dynamic-import" ? { external: true } : undefined),
    );
    // One stray import would bring them all in, and slow every start.
    build.onLoad(
      { filter: /src[\\/](?:sandbox[\\/]life|native[\\/]formats)\.ts$/ },
      ({ path }) => ({
        errors: [{ text: `validate must not import ${path}` }],
      }),
    );
  },
};

async function bundle(entryPoints, { plugins = [], define = {}, minify = false } = {}) {
  const { metafile } = await build({
    entryPoints,
    outdir: "dist",
    outExtension: { ".js": ".cjs" },
    plugins: [keptApart, rawText, ...plugins],
    bundle: true,
    platform: "node",
    target: "node20.19",
    // Some dependencies call `require`, which an ES bundle lacks.
    format: "cjs",
    // jsonc-parser's main entry cannot be bundled.
    mainFields: ["module", "main"],
    // The Node build of `yaml` reads process.env for each token, and can be made to print them all.
    alias: { yaml: join(dirname(require.resolve("yaml/package.json")), "browser/index.js") },
    external: Object.keys(manifest.peerDependencies),
    define: { "import.meta.dirname": "__dirname", ...define },
    minifyWhitespace: true,
    minifyIdentifiers: minify,
    minifySyntax: minify,
    metafile: true,
    logLevel: "warning",
    // Any other part of `import.meta` would be undefined in the bundle alone, which few tests run.
    logOverride: { "empty-import-meta": "error" },
  });
  // A file can be read and yet leave nothing in a bundle.
  return Object.values(metafile.outputs).flatMap(({ inputs }) =>
    Object.keys(inputs).filter((path) => inputs[path].bytesInOutput > 0),
  );
}

/** These modules of Node take long to load, and most runs of `validate` use none of them. */
function deferSlowModules(path) {
  const later = "new Proxy({}, { get: (_, key) => require($1)[key] })";
  const slow = /(?<==)require\(("node:(?:crypto|child_process|net|os)")\)/g;
  writeFileSync(path, readFileSync(path, "utf8").replace(slow, later));
}

/**
 * Makes a bundle ready for bin/load.js: all ASCII, with each import of an SDK or of Node's own
 * sent through it, and with a code cache.
 */
function prepareForLoading(name) {
  const path = `dist/${name}.cjs`;
  const code = readFileSync(path, "utf8")
    .replace(/\bimport\((?="[\w@:/.-]+"\))/g, "importExternal(")
    // esbuild escapes these everywhere but in regular expressions.
    .replace(
      /[\u0080-\uffff]/g,
      (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`,
    );
  const route = "const importExternal = module.importExternal ?? ((name) => import(name));";
  writeFileSync(path, `"use strict";${route}\n${code}`);
  execFileSync(process.execPath, ["bin/write-cache.js", name], {
    stdio: ["ignore", "ignore", "inherit"],
  });
}

/** Declares the library's entries, and only those files that their declarations import. */
function writeDeclarations() {
  const pending = new Set(["index", "sandcastle"]);
  for (const name of pending) {
    const fileName = `src/${name}.ts`;
    const { outputText, diagnostics } = ts.transpileDeclaration(readFileSync(fileName, "utf8"), {
      fileName,
      reportDiagnostics: true,
    });
    if (diagnostics.length > 0) {
      const causes = diagnostics.map((each) => ts.flattenDiagnosticMessageText(each.messageText));
      throw new Error(`${fileName} cannot be declared: ${causes.join("; ")}`);
    }
    mkdirSync(dirname(`dist/types/${name}`), { recursive: true });
    writeFileSync(`dist/types/${name}.d.ts`, outputText);
    for (const { fileName: imported } of ts.preProcessFile(outputText).importedFiles) {
      if (imported.startsWith(".")) pending.add(join(dirname(name), imported.replace(/\.js$/, "")));
    }
  }
}

function writeEntry(name, part) {
  const names = Object.keys(require("../dist/sandpact.cjs")[part]);
  writeFileSync(
    `dist/${name}.js`,
    `import bundle from "./sandpact.cjs";\n\nexport const { ${names.join(", ")} } = bundle.${part};\n`,
  );
}

rmSync("dist", { recursive: true, force: true });
await generate();
const inWhole = await bundle([
  { out: "sandpact", in: "src/bundle.ts" },
  ...APART.map(({ name, entry }) => ({ out: name, in: entry })),
]);
const inValidate = await bundle([{ out: "validate", in: "src/cli/main.ts" }], {
  plugins: [onlyValidate],
  // clipanion opens stdin as it loads, which is slow, and `validate` never reads it.
  define: { "process.stdin": "undefined" },
  minify: true,
});
writeThirdParty([...inWhole, ...inValidate]);
deferSlowModules("dist/validate.cjs");
prepareForLoading("sandpact");
prepareForLoading("validate");
writeDeclarations();
writeEntry("sandcastle", "sandcastle");
// Last, since setup.js takes this file as the mark of a finished build.
writeEntry("index", "library");
