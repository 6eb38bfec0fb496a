import { connect } from "node:net";
import { join } from "node:path";
import { createServer } from "node:tls";
import { describe, expect, it } from "vitest";
import { createAuthority } from "../../../src/egress/authority.js";
import { splice } from "../../../src/egress/channels.js";
import { driver as daytona } from "../../../src/runtimes/daytona/launch.js";
import { driver as fly } from "../../../src/runtimes/fly-machines/launch.js";
import { driver as sprites } from "../../../src/runtimes/sprites/launch.js";
import { driver as vercel } from "../../../src/runtimes/vercel/launch.js";
import { startDaytona } from "../../stand-ins/daytona.js";
import { startFly } from "../../stand-ins/fly-machines.js";
import { guestLack } from "../../stand-ins/shared/guest.js";
import { startSprites } from "../../stand-ins/sprites.js";
import { startVercel } from "../../stand-ins/vercel.js";
import { BIN, execute } from "../../support/cli.js";
import { startCompanyProxy } from "../../support/company-proxy.js";
import { capture, createSandbox } from "../../support/contract.js";
import { folderWith } from "../../support/files.js";
import { describeUnless } from "../../support/needs.js";
import { listening } from "../../support/proxy-scene.js";

/** Only the proxy knows the names under .test, so a request that goes round it fails. */
const named = (url: string, name: string) => url.replace("127.0.0.1", name);

async function startDaytonaByName() {
  const record = { toolboxProxyUrl: "" };
  const cloud = await startDaytona({ record });
  record.toolboxProxyUrl = `${named(cloud.url, "toolbox.test")}/toolbox`;
  return cloud;
}

const movedTo = ({ env, url }: { env: Record<string, string>; url: string }, origin: string) =>
  Object.fromEntries(Object.entries(env).map(([name, text]) => [name, text.replace(url, origin)]));

describe.each([
  ["vercel", vercel, startVercel],
  ["sprites", sprites, startSprites],
  ["daytona", daytona, startDaytonaByName],
  ["fly-machines", fly, startFly],
] as const)("%s behind a proxy", (runtime, driver, start) => {
  it("names a proxy's URL that cannot be used", async () => {
    const own = movedTo(await start(), "https://api.test");
    const env = { ...own, HTTPS_PROXY: "socks5://me:hunter2@proxy.test" };
    expect((await driver.diagnose({ env })).lacks).toEqual([
      expect.stringMatching(/^HTTPS_PROXY is not an http(?!.*hunter2)/),
    ]);
  });

  it("verifies the provider at the end of the tunnel, and shows no password", async () => {
    const [cloud, proxy, authority] = [
      await start(),
      await startCompanyProxy(),
      await createAuthority(),
    ];
    const identity = await authority.issue("api.test");
    const front = createServer({ SNICallback: (_, done) => done(null, identity) }, (client) =>
      splice(client, connect(Number(new URL(cloud.url).port), "127.0.0.1")),
    );
    const own = movedTo(cloud, `https://api.test:${await listening(front)}`);
    const cwd = folderWith({ "root.pem": authority.certificate });
    const reap = (env: object) =>
      execute(process.execPath, [BIN, "reap", runtime], { cwd, env: { ...own, ...env } });

    const [unverified, unknown] = await Promise.all([reap(proxy.env), reap(proxy.wrongEnv)]);
    expect(unverified.stdout + unverified.stderr).toContain("certificate");
    expect(unknown.stdout + unknown.stderr).toMatch(/^(?!.*hunter2).*answered 407/s);
    expect(cloud.calls()).toEqual([]);
    const trusting = await reap({ ...proxy.env, NODE_EXTRA_CA_CERTS: join(cwd, "root.pem") });
    expect(trusting).toMatchObject({ code: 0 });
    expect(cloud.calls()).not.toEqual([]);
  });

  describeUnless(guestLack(), "a sandbox", () => {
    it("is created, used and destroyed through it", async () => {
      const [cloud, proxy] = [await start(), await startCompanyProxy()];
      const env = { ...movedTo(cloud, named(cloud.url, "api.test")), ...proxy.env };
      const { fetch } = globalThis;
      const sandbox = await createSandbox({ runtime, driver, machine: { env } });
      expect((await capture(sandbox, ["cat"], { stdin: "text" })).stdout).toBe("text");
      await sandbox.destroy();
      expect(globalThis.fetch).toBe(fetch);
      expect(cloud.calls().map(({ method }) => method)).toContain("DELETE");
      expect(proxy.asked).toContain(`api.test:${new URL(cloud.url).port}`);
      expect(cloud.calls().filter(({ headers }) => headers["proxy-authorization"])).toEqual([]);
    });
  });
});
