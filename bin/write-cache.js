// Writes a bundle's code cache after a real validation, so that it holds all that one compiles.
const { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } = require("node:fs");
const { tmpdir } = require("node:os");
const { join, resolve } = require("node:path");
const { loadBundle } = require("./load.js");

async function writeCache(name) {
  const project = mkdtempSync(resolve(tmpdir(), "sandpact-cache-"));
  try {
    process.chdir(project);
    // The top of a repository, so that no config above it is read.
    mkdirSync(".git");
    writeFileSync("sandpact.yaml", "{}");
    cpSync(join(__dirname, "../templates"), "templates", { recursive: true });
    // The built-in templates are all YAML, and have no fault of form.
    mkdirSync("templates/faulty");
    writeFileSync(
      "templates/faulty/template.json",
      '{ "id": "other", "version": [], "runtme": "e2b" }',
    );
    const { main, saveCache } = loadBundle(name);
    process.argv.splice(2, Infinity, "validate");
    await main();
    if (process.exitCode !== 1) throw new Error("the sample project was not validated");
    saveCache();
  } finally {
    // Windows cannot remove the working directory.
    process.chdir(__dirname);
    rmSync(project, { recursive: true });
  }
  // The faulty template is no failure of this script.
  process.exitCode = 0;
}

void writeCache(process.argv[2]);
