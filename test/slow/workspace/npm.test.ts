import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, it, onTestFinished } from "vitest";
import { BUBBLEWRAP_LACK } from "../../support/bubblewrap.js";
import { importClientImage, NPM_LACK } from "../../support/client-image.js";
import { ENGINES } from "../../support/engines.js";
import { folderWith } from "../../support/files.js";
import { describeUnless } from "../../support/needs.js";
import { type Network, networkLack, startNetwork } from "../../support/network.js";
import { box, runRepository } from "../../support/running.js";
import { sh } from "../../support/workspace.js";

const PORT = "4873";
const HOST = `allowed.test:${PORT}`;
const GREET = { version: "1.0.0", bin: { greet: "greet.js" } };
const NPMRC = `registry=https://${HOST}/\naudit=false\nupdate-notifier=false\nfetch-retries=0\n`;

const setup = {
  run: "npm ci",
  allowedEgressDomains: [HOST],
  cacheKey: ["package*.json", ".npmrc"],
  cachePaths: ["node_modules"],
};

/** Packs one package into a new folder, and gives the files of a project that depends on it. */
function publish() {
  const folder = folderWith({
    "package/package.json": JSON.stringify({ name: "greet", ...GREET }),
    "package/greet.js": '#!/usr/bin/node\nconsole.log("hello");\n',
  });
  sh(folder, "tar -czf greet.tgz package");
  const hash = createHash("sha512").update(readFileSync(join(folder, "greet.tgz")));
  const source = {
    resolved: `https://${HOST}/greet.tgz`,
    integrity: `sha512-${hash.digest("base64")}`,
  };
  const app = { name: "app", dependencies: { greet: "1.0.0" } };
  const packages = { "": app, "node_modules/greet": { ...GREET, ...source } };
  const files = {
    ".npmrc": NPMRC,
    "package.json": JSON.stringify(app),
    "package-lock.json": JSON.stringify({ name: "app", lockfileVersion: 3, packages }),
  };
  return { folder, files };
}

describeUnless(networkLack() ?? NPM_LACK, "npm ci", () => {
  let network: Network;
  beforeAll(async () => {
    network = await startNetwork();
    return () => network.stop();
  });

  const docker = ENGINES.filter(({ name }) => name === "docker");
  for (const { name: runtime, lack } of [{ name: "bubblewrap", lack: BUBBLEWRAP_LACK }, ...docker])
    describeUnless(lack, `on ${runtime}`, () => {
      it("works in set-up, is refused in the command, and is cached", async () => {
        const { folder, files } = publish();
        const [enter = "", ...far] = network.onFar;
        const program = [process.execPath, await network.bundle("package-server.ts")];
        const server = spawn(enter, [...far, ...program, folder, network.certificate, PORT]);
        onTestFinished(() => void server.stdin.end());
        await once(server.stdout, "data");
        const image = runtime === "docker" && importClientImage(runtime, { hasNpm: true });
        if (image) onTestFinished(image.remove);
        const baseImage = image ? { source: image.name } : undefined;
        const template = box({ runtime, baseImage, setup }, [`setup:egress:${HOST}`]);
        const repo = runRepository({ ...template, ...files });
        const flags = ["box", "--ca-file", network.certificate, "--shell", "--"];
        const run = (line: string) => repo.run([...flags, line], {}, network.onNear(repo.root));

        // npm empties node_modules before it asks for anything.
        const line = "node_modules/.bin/greet; npm ci --cache /tmp/empty || echo refused";
        for (const note of ["result is now in the cache", "set-up is skipped"]) {
          const { code, stdout, stderr } = await run(line);
          expect([code, stdout], stderr).toEqual([0, "hello\nrefused\n"]);
          expect(stderr).toContain(note);
          expect(stderr).toMatch(/npm (?:error|ERR!) .*403/);
        }
        expect(await repo.patches()).toEqual([null, null]);
      }, 180_000);
    });
});
