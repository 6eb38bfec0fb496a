import { expect, it, vi } from "vitest";
import type { BuildReport } from "../../../src/generated/types.js";
import { build } from "../../../src/index.js";
import type { Behaviour } from "../../stand-ins/e2b/account.js";
import { startE2b } from "../../stand-ins/e2b/index.js";
import { guestLack } from "../../stand-ins/shared/guest.js";
import { bootRoot, ownMachine } from "../../support/booting.js";
import { templateFiles } from "../../support/files.js";
import { describeUnless } from "../../support/needs.js";

const GREET = "#!/bin/sh\necho greet 1.2.3\n";
const STEPS = "ARG TOKEN\nCOPY . /opt/made\nRUN echo $TOKEN\nCMD serve";

async function scene(behaviour: Behaviour = {}, steps = STEPS) {
  const e2b = await startE2b(behaviour);
  const dockerfile = `FROM images.test/debian\n${steps}\n`;
  const place = bootRoot({
    ...templateFiles("made", {
      baseImage: { dockerfile: "Dockerfile" },
      compute: { cpu: 1, memoryMb: 1024, estimatedHourlyCost: 0.07 },
      env: { PATH: "/opt/made/bin:/usr/bin:/bin" },
      preinstalledTools: [{ name: "greet", version: "1.2.3" }],
    }),
    "templates/made/Dockerfile": dockerfile,
    "templates/made/bin/greet": GREET,
  });
  const env = { ...e2b.env, ...ownMachine(), TOKEN: "hunter2" };
  const start = (command: string, ...more: string[]) =>
    place.start([command, "made", "--canary", e2b.url, ...more], env);
  const run = (...args: Parameters<typeof start>) => start(...args).ended;
  const reap = () => place.run(["reap", "e2b", "--yes"], env);
  return { ...place, e2b, dockerfile, start, run, reap };
}

describeUnless(guestLack(), "build on e2b", () => {
  it("builds what boot lacks at the template's size, from its files alone, and only once", async () => {
    const { e2b, run, root, env, dockerfile, leftInTmp } = await scene();
    expect((await run("boot")).stderr).toContain("run `sandpact build made`");

    e2b.inject("buildStatus", { answer: { status: 502, json: {} } });
    const { stdout, stderr } = await run("build", "--json");
    const { image, built, notes, boot }: BuildReport = JSON.parse(stdout);
    expect([built, notes.at(-1)]).toEqual([true, expect.stringContaining("CMD")]);
    expect(stderr).toMatch(/do not apply to a build[\s\S]*\| WORKDIR \/home\/user\n/);
    const held = boot.results[0]?.checks.filter(({ verdict }) => verdict === "held");
    expect(held?.map(({ check }) => check)).toEqual(
      expect.arrayContaining(["cpu", "memory", expect.stringContaining("greet")]),
    );
    const { builds, uploads } = e2b.account.built.get(image) ?? {};
    expect(builds).toMatchObject([{ size: { cpuCount: 1, memoryMB: 1024 } }]);
    expect([...(uploads?.values() ?? [])]).toEqual([
      { Dockerfile: dockerfile, "bin/greet": GREET },
    ]);
    expect(String(e2b.calls("startBuild")[0]?.body)).not.toMatch(/hunter2|serve/);
    expect([leftInTmp(), e2b.account.running()]).toEqual([[], []]);

    const options = { cwd: root, env: { ...env, ...e2b.env }, canary: e2b.url };
    expect(await build("made", options)).toMatchObject({ image, built: false });
    expect(e2b.calls("requestBuild")).toHaveLength(1);
  });

  it("deletes the template of a failed build, but not one that has a good build", async () => {
    const behaviour: Behaviour = { buildsEnd: "error" };
    const { e2b, run } = await scene(behaviour);
    const failed = { code: 2, stderr: expect.stringContaining("exit status 1") };
    expect(await run("build")).toMatchObject(failed);
    expect(e2b.account.built.size).toBe(0);

    e2b.inject("deleteTemplate", { answer: { status: 500, json: {} } });
    expect((await run("build")).stderr).toContain("NOT DELETED");
    behaviour.buildsEnd = "ready";
    expect((await run("build")).stdout).toMatch(/^Built sandpact-made-/);

    behaviour.buildsEnd = "error";
    expect(await run("build", "--rebuild")).toMatchObject(failed);
    expect(e2b.account.built.size).toBe(1);
  });

  it.each(["putArchive", "buildStatus"] as const)(
    "leaves nothing when interrupted in %s",
    async (route) => {
      const { e2b, start, leftInTmp } = await scene({ buildsEnd: "never" });
      e2b.inject(route, { answer: "silence" });
      const { ended, signal } = start("build");
      await vi.waitUntil(() => e2b.calls(route).length > 0, 30_000);
      signal("SIGTERM");
      expect((await ended).code).toBe(143);
      expect([e2b.account.built.size, leftInTmp()]).toEqual([0, []]);
    },
  );

  it("lets reap remove the copy that a killed build left", async () => {
    const { e2b, start, reap, leftInTmp } = await scene();
    e2b.inject("uploadLink", { answer: "silence" });
    const { ended, signal } = start("build");
    await vi.waitUntil(() => e2b.calls("uploadLink").length > 0, 30_000);
    signal("SIGKILL");
    await ended;
    expect(leftInTmp()).toHaveLength(1);
    expect([(await reap()).code, leftInTmp()]).toEqual([0, []]);
  });

  it.each([
    ["FROM images.test/other", "at line 2: it builds only one stage"],
    ["COPY README.md /", "No files found in README.md"],
  ])("asks for no build with %s", async (steps, reason) => {
    const { e2b, run } = await scene({}, steps);
    expect(await run("build")).toMatchObject({ code: 2, stderr: expect.stringContaining(reason) });
    expect(e2b.calls("requestBuild")).toEqual([]);
  });

  it("does not take another team's template for its own", async () => {
    const { e2b, run } = await scene();
    e2b.inject("alias", { answer: { status: 403, json: { message: "no access" } } });
    expect((await run("build")).stderr).toContain("403: no access");
    expect(e2b.calls("create")).toEqual([]);
  });
});
