import dns from "node:dns/promises";
import type { IncomingHttpHeaders } from "node:http";
import { syncBuiltinESMExports } from "node:module";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { LOGIN, startCompanyProxy } from "../../test/support/company-proxy.js";
import { KEY } from "../../test/support/proxy-scene.js";
import { sceneFor, until, WAYS, type Way } from "../../test/support/proxy-ways.js";
import type { Environment } from "./upstream.js";

const HOST = "behind.test";

/** Stands in for this machine's resolver, which has that one answer or none. */
function resolving(...addresses: string[]) {
  const lookup = vi.spyOn(dns, "lookup").mockImplementation(async () => {
    if (addresses.length === 0) throw Object.assign(new Error(), { code: "ENOTFOUND" });
    return addresses.map((address) => ({ address, family: 4 })) as never;
  });
  syncBuiltinESMExports();
  onTestFinished(() => {
    lookup.mockRestore();
    syncBuiltinESMExports();
  });
  return lookup;
}

async function behind(way: Way, env: Environment, allowed: string[] = []) {
  const arrived: IncomingHttpHeaders[] = [];
  const scene = await sceneFor(
    way,
    ({ headers }, response) => response.end(`hello ${arrived.push(headers)}\n`),
    { host: HOST, env, allowed },
  );
  async function ask(request = scene.head("GET", "/")) {
    const client = await scene.open();
    client.write(request);
    return until(client, /(?:hello|sandpact:) .*\n/);
  }
  return {
    ...scene,
    arrived,
    ask: (request?: string) => ask(request).catch(({ message }) => message),
  };
}

describe.each(WAYS)("a %s connection behind a company's proxy", (way) => {
  const variable = way === "plain" ? "HTTP_PROXY" : "HTTPS_PROXY";

  it("reaches a name that only that proxy knows, and the login stops there", async () => {
    resolving();
    const { env, asked } = await startCompanyProxy();
    const { ask, arrived, authority } = await behind(way, { [variable]: env[variable] });
    expect(await ask()).toMatch(/^HTTP\/1.1 200 .*hello/s);
    expect(asked).toEqual([way === "plain" ? `http://${authority}/` : authority]);
    expect(arrived.map((each) => [each.authorization, each["proxy-authorization"]])).toEqual([
      [way === "decrypted" ? `Bearer ${KEY}` : undefined, undefined],
    ]);
  });

  it("goes directly to a name in NO_PROXY", async () => {
    resolving("127.0.0.1");
    const { env, asked } = await startCompanyProxy();
    const { ask } = await behind(way, { ...env, NO_PROXY: HOST }, ["127.0.0.1:*"]);
    expect([await ask(), asked]).toEqual([expect.stringContaining("hello"), []]);
  });

  it("is refused when this machine sees a private address among the name's", async () => {
    resolving("127.0.0.1", "127.0.0.2");
    const { env, asked } = await startCompanyProxy();
    const { ask } = await behind(way, env, ["127.0.0.1:*"]);
    expect([await ask(), asked]).toEqual([expect.stringContaining("non-public address"), []]);
  });

  it.each([
    ["a wrong password", undefined, "user and password"],
    ["a URL that cannot be used", "socks5://me:hunter2@127.0.0.1:1", "is not an http or https URL"],
  ])("gets 502 and a note for %s, and neither shows it", async (_, url, cause) => {
    resolving();
    const { wrongEnv } = await startCompanyProxy();
    const { ask, notes } = await behind(way, url ? { [variable]: url } : wrongEnv);
    const reply = await ask();
    expect(reply).toMatch(/^HTTP\/1.1 502/);
    expect(notes).toEqual([expect.stringContaining(cause)]);
    expect(reply + notes).not.toMatch(new RegExp(`hunter2|${btoa("me:hunter2")}`));
  });
});

describe("a company's proxy", () => {
  it("never hears of a host that is not allowed, and nor does the resolver", async () => {
    const lookup = resolving();
    const { env, asked } = await startCompanyProxy();
    const { ask } = await behind("plain", env);
    for (const line of ["GET http://other.test/", "CONNECT other.test:443"])
      expect(await ask(`${line} HTTP/1.1\r\n\r\n`)).toMatch(/^HTTP\/1.1 403/);
    expect([asked, lookup.mock.calls]).toEqual([[], []]);
  });

  it("gets no TRACE, which it could answer with its own login", async () => {
    resolving();
    const { env, asked } = await startCompanyProxy();
    const { ask, head } = await behind("plain", env);
    expect([await ask(head("TRACE", "/")), asked]).toEqual([expect.stringContaining("403"), []]);
  });

  it("never gets a login of the guest's", async () => {
    resolving();
    const { env } = await startCompanyProxy();
    const { ask, head } = await behind("plain", {
      HTTP_PROXY: env.HTTP_PROXY.replace(/me:.*@/, ""),
    });
    const login = `Proxy-Authorization: Basic ${btoa(LOGIN)}`;
    expect(await ask(head("GET", "/", login))).toMatch(/^HTTP\/1.1 502 .*user and password/s);
  });
});
