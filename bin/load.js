// Loads a bundle with V8's code cache, so that a run does not parse and compile it again.
// A cache is code. It is therefore kept only beside its bundle, where no sandbox may write.
const fs = require("node:fs");
const { createRequire } = require("node:module");
const { join } = require("node:path");
const { Script } = require("node:vm");
const { crc32 } = require("node:zlib");

const DIST = join(__dirname, "../dist");
const SEAL_BYTES = 4;
const ROOT = 0;
const OTHERS_WRITE = 0o022;

const bundlePath = (name) => join(DIST, `${name}.cjs`);
/** One for each major version, since a hook and a shell may well use two. */
const cachePath = (name) => join(DIST, `${name}.node${process.versions.node.split(".")[0]}.cache`);

/**
 * V8 checks little more than the source's length. It would run the cache of another bundle, and
 * crash on a damaged one, so each starts with a checksum of itself and all that it was made for.
 */
function sealOf(code, cache) {
  const seal = Buffer.alloc(SEAL_BYTES);
  const parts = [`${process.version} ${process.platform} ${process.arch}`, code, cache];
  seal.writeUInt32BE(parts.reduce((sum, part) => crc32(part, sum), 0));
  return seal;
}

/** Whether all who can have written this file could have changed the bundle too. */
function isTrusted({ uid, mode }, name) {
  const bundle = fs.statSync(bundlePath(name));
  return (uid === bundle.uid || uid === ROOT) && (mode & OTHERS_WRITE & ~bundle.mode) === 0;
}

function readCache(name, code) {
  try {
    const stats = fs.lstatSync(cachePath(name));
    if (!stats.isFile() || !isTrusted(stats, name)) return undefined;
    const sealed = fs.readFileSync(cachePath(name));
    const cache = sealed.subarray(SEAL_BYTES);
    return sealOf(code, cache).equals(sealed.subarray(0, SEAL_BYTES)) ? cache : undefined;
  } catch {
    // With no cache, a run is only slower.
    return undefined;
  }
}

/** Other runs may be reading it, or writing it too. The seal catches what a power cut leaves. */
function writeCache(name, code, cache) {
  const draft = `${cachePath(name)}.${require("node:crypto").randomUUID()}.tmp`;
  try {
    const sealed = Buffer.concat([sealOf(code, cache), cache]);
    fs.writeFileSync(draft, sealed, { flag: "wx", mode: 0o644 });
    fs.renameSync(draft, cachePath(name));
  } finally {
    fs.rmSync(draft, { force: true });
  }
}

exports.loadBundle = (name) => {
  const filename = bundlePath(name);
  const code = fs.readFileSync(filename);
  const cachedData = readCache(name, code);
  // The build leaves only ASCII, which needs no decoding.
  const source = `(function (module, exports, require, __dirname) {${code.toString("latin1")}\n})`;
  const script = new Script(source, { filename, cachedData });
  // Such a script cannot import, so it is lent this module's way to.
  const loaded = { exports: {}, importExternal: (specifier) => import(specifier) };
  script.runInThisContext()(loaded, loaded.exports, createRequire(filename), DIST);
  // Some of Node's options make V8 reject a good cache, and it would reject the next one too.
  const hasOptions = process.execArgv.length > 0 || Boolean(process.env.NODE_OPTIONS);

  return {
    main: loaded.exports.main,
    isFromCache: script.cachedDataRejected === false,
    needsCache: !cachedData || (script.cachedDataRejected && !hasOptions),
    saveCache: () => writeCache(name, code, script.createCachedData()),
  };
};

/**
 * Writes the cache for this Node, where this user may. Another process does it, so the cache is as
 * good as the build's whatever this run did, and nothing of this run can get into it.
 */
exports.renewCache = (name) => {
  try {
    // A try that must fail would slow every run.
    for (const folder of [DIST, require("node:os").tmpdir()])
      fs.accessSync(folder, fs.constants.W_OK);
    if (!isTrusted({ uid: process.geteuid?.() ?? ROOT, mode: 0 }, name)) return;
    const { LD_LIBRARY_PATH, TMPDIR } = process.env;
    require("node:child_process").execFileSync(
      process.execPath,
      [join(__dirname, "write-cache.js"), name],
      { env: { LD_LIBRARY_PATH, TMPDIR }, stdio: "ignore", timeout: 30_000 },
    );
  } catch {
    // A read-only installation works without a cache.
  }
};
