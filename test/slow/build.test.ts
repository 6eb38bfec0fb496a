import { randomBytes } from "node:crypto";
import { chmodSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished, vi } from "vitest";
import type { BuildReport } from "../../src/generated/types.js";
import { bootRoot, ownMachine, processesWith } from "../support/booting.js";
import { execute, onTerminal } from "../support/cli.js";
import { ENGINES, IMAGES, interceptCli } from "../support/engines.js";
import { type Changes, folderWith, templateFiles, writeFiles } from "../support/files.js";
import { describeUnless } from "../support/needs.js";

for (const { name, lack } of ENGINES) {
  const engine = async (...args: string[]) => (await execute(name, args)).stdout;
  // The test engines have no network to give a step, and nothing may be pulled.
  const offline = name === "podman" ? "--network=none --pull=never" : "--network=none";

  function scene(steps: string, changes: Changes = {}, dockerfile = "Dockerfile") {
    const id = `made-${randomBytes(4).toString("hex")}`;
    const folder = `templates/${id}`;
    const compute = { cpu: 1, estimatedHourlyCost: 0 };
    const place = bootRoot({
      ...templateFiles(id, { runtime: name, baseImage: { dockerfile }, compute, ...changes }),
      [`${folder}/${dockerfile}`]: `FROM ${IMAGES.busybox}\n${steps}\n`,
      [`${folder}/bin/greet`]: "#!/bin/sh\necho greet 1.2.3\n",
      [`${folder}/large`]: "x".repeat(300_000),
      "beside.txt": "not the template's",
    });
    chmodSync(join(place.root, folder, "bin/greet"), 0o700);
    const cli = interceptCli(
      name,
      `[ "$1" = pull ] && touch "\${0%/*}/pulled" && exit 1
       [ "$1" = build ] && shift && set -- build ${offline} "$@"`,
    );
    const images = async () =>
      (await engine("images", "--format={{.Repository}}:{{.Tag}}"))
        .split("\n")
        .filter((image) => image.includes(id));
    onTestFinished(async () => {
      for (const image of await images()) await engine("rmi", image);
    });
    const env = { ...cli.env, ...ownMachine() };
    return {
      ...place,
      id,
      folder: join(place.root, folder),
      images,
      wasPulled: () => existsSync(join(cli.folder, "pulled")),
      start: (args: string[]) => place.start(args, env),
      run: (args: string[], more = {}) => place.run(args, { ...env, ...more }),
      show: (args: string[]) => onTerminal(place.root, args, { ...place.env, ...env }),
    };
  }

  const containers = () =>
    engine("ps", "--all", "--no-trunc", ...(name === "podman" ? ["--external"] : []));
  const greet = { preinstalledTools: [{ name: "greet", version: "1.2.3" }] };

  describeUnless(lack, `build on ${name}`, () => {
    it("builds what boot and run lack, proves its tools, and builds again only for a change", async () => {
      const { id, root, folder, run, images, wasPulled, leftInTmp } = scene("COPY bin /bin", greet);
      const missing = [
        await run(["boot", id]),
        await run(["run", id, "--no-workspace", "--", "true"]),
      ];
      for (const { stderr } of missing) expect(stderr).toContain(`run \`sandpact build ${id}\``);
      expect(wasPulled()).toBe(false);

      const build = async (...more: string[]) => {
        const { code, stdout, stderr } = await run(["build", id, "--json", ...more]);
        return { code, stderr, ...(JSON.parse(stdout) as BuildReport) };
      };
      const first = await build();
      expect(first).toMatchObject({
        code: 0,
        built: true,
        boot: { results: [{ verdict: "held" }] },
      });
      expect(first.stderr).toMatch(/do not apply to a build[\s\S]*\| .*2\/2\W+COPY/);
      expect(await images()).toEqual([first.image]);
      expect(await build()).toMatchObject({ code: 0, built: false, image: first.image });

      await run(["boot", id, "--evidence", "proof"]);
      const digest = (await engine("image", "inspect", "--format={{.Id}}", first.image)).trim();
      const statement = readFileSync(join(root, "proof", `${id}.json`), "utf8");
      expect(statement).toContain(`"sha256:${digest.slice(-64)}"`);

      writeFiles(folder, { "bin/greet": "#!/bin/sh\necho greet 9.9.9\n" });
      const changed = await build();
      expect(changed).toMatchObject({ code: 1, built: true });
      expect(changed.image).not.toBe(first.image);
      expect(await build("--rebuild")).toMatchObject({ built: true, image: changed.image });
      expect(leftInTmp()).toEqual([]);
    }, 180_000);

    it("gives a step the digested files and no secret, and shows its output as plain text", async () => {
      const { id, folder, run, images, leftInTmp } = scene(`ARG TOKEN
ARG HTTPS_PROXY
COPY . /sent
RUN env; find /sent/* | sort | xargs stat -c 'sent %a %n'; printf '\\033]0;title\\007\\033[2Ja\\010b ##[error]\\n'; exit 7`);
      writeFiles(folder, { ".dockerignore": "large\n" });
      const proxy = "http://me:hunter2@proxy.test:1";
      const proxies = { default: { httpProxy: proxy, httpsProxy: proxy, allProxy: proxy } };
      const { code, stdout, stderr } = await run(["build", id], {
        TOKEN: "hunter2",
        HTTPS_PROXY: proxy,
        DOCKER_CONFIG: folderWith({ "config.json": JSON.stringify({ proxies }) }),
      });
      expect([code, stdout]).toEqual([2, ""]);
      expect(stderr).toContain(" PATH=/");
      expect(stderr).not.toMatch(/hunter2|proxy\.test|##\[|[^\n -~]/);
      expect(stderr.match(/(?<= sent )\d.*/g)).toEqual([
        "644 /sent/Dockerfile",
        "755 /sent/bin",
        "755 /sent/bin/greet",
      ]);
      expect(stderr).toContain(`${name} build failed`);
      expect([await images(), leftInTmp()]).toEqual([[], []]);
    });

    it.each(["secret,id=TOKEN", "ssh"])("has nothing for a mount of type %s", async (mount) => {
      const { id, run, images } = scene(`RUN --mount=type=${mount},required=true true`);
      const { code, stderr } = await run(["build", id], { TOKEN: "hunter2" });
      expect(stderr).toMatch(
        /(?:secret|ssh) required|TOKEN not found|no SSH key|requires BuildKit/i,
      );
      expect([code, await images()]).toEqual([2, []]);
    });

    it("ends its step when it is interrupted, and leaves nothing", async () => {
      const seconds = `300.${Number.parseInt(randomBytes(3).toString("hex"), 16)}`;
      const { id, start, images, leftInTmp } = scene(`RUN sleep ${seconds}`);
      const steps = () => processesWith(`sleep\0${seconds}`);
      const { ended, signal } = start(["build", id]);
      await vi.waitUntil(() => steps().length > 0, 30_000);
      const own = new RegExp(`${seconds}|working-container`);
      signal("SIGINT");
      const stderr = expect.stringContaining("the build was interrupted");
      expect(await ended).toMatchObject({ code: 130, stderr });
      await vi.waitFor(async () => expect(await containers()).not.toMatch(own), 20_000);
      expect([steps(), await images(), leftInTmp()]).toEqual([[], [], []]);
    });

    it("shows an error and a note once on a terminal", async () => {
      const { id, show } = scene("COPY bin /bin");
      expect((await show(["boot", id])).match(/has no image/g)).toHaveLength(1);
      expect((await show(["build", id])).match(/do not apply to a build/g)).toHaveLength(1);
    });

    it("builds nothing for a template that may not boot, or for a mistake", async () => {
      const ungated = scene("", { trustEnvelope: { allowRoot: true } });
      expect(await ungated.run(["build", ungated.id])).toMatchObject({ code: 1, stderr: "" });

      const { id, folder, run, images } = scene("");
      expect((await run(["build", id, "--canary", "nonsense"])).code).toBe(2);
      expect((await run(["build", "local-default"])).stderr).toContain("nothing to build");
      writeFiles(folder, { Dockerfile: Buffer.from(`\ufeffFROM ${IMAGES.busybox}`, "utf16le") });
      expect((await run(["build", id])).stderr).toContain("as UTF-8");
      expect([await images(), await ungated.images()]).toEqual([[], []]);
    });

    if (name === "podman")
      it("refuses a Dockerfile that Podman would preprocess", async () => {
        const { id, run } = scene("", {}, "Dockerfile.in");
        expect((await run(["build", id])).stderr).toContain("C preprocessor");
      });
  });
}
