import { chmodSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import type { BootReport, Check } from "../../src/generated/types.js";
import { findProgram } from "../../src/host/child.js";
import { BUBBLEWRAP_LACK } from "../support/bubblewrap.js";
import { BIN } from "../support/cli.js";
import type { Scene } from "../support/egress-scene.js";
import type { Filter } from "../support/far-host.js";
import { egressTo, folderWith, gateFile, templateFiles } from "../support/files.js";
import { describeUnless } from "../support/needs.js";
import { FAR, type Network, networkLack, startNetwork } from "../support/network.js";

const canary = "http://canary.test/";
const CLOSED = ["name", "address", "dns", "ipv6"];
const ONLY_ALLOWED: Filter = { names: ["allowed.test"], ports: [80, 443] };

const programAt = (name: string) => findProgram(name, { env: { PATH: "/usr/bin:/bin" } }) ?? "";
const all = (verdict: string, names: readonly string[]) =>
  Object.fromEntries(names.map((name) => [name, verdict]));

/** A folder for a PATH, with these scripts and with links to these programs. */
function pathWith(scripts: Record<string, string>, links: Record<string, string> = {}): string {
  const files = Object.entries(scripts).map(([name, body]) => [name, `#!/bin/sh\n${body}\n`]);
  const folder = folderWith(Object.fromEntries(files));
  for (const name of [".", ...Object.keys(scripts)]) chmodSync(join(folder, name), 0o755);
  for (const [name, program] of Object.entries(links))
    symlinkSync(programAt(program), join(folder, name));
  return folder;
}

const BASICS = ["sh", "cat", "dd", "od", "tr", "sleep", "timeout"];
const own = (...names: string[]) =>
  Object.fromEntries([...BASICS, ...names].map((name) => [name, name]));
const IMAGES = {
  debian: () => pathWith({}, own("perl", "bash", "getent")),
  "bash only": () => pathWith({}, own("bash", "getent")),
  busybox: () => pathWith({}, all("busybox", [...BASICS, "nc", "nslookup"])),
  "failing tools": () =>
    pathWith(all("exit 1", ["perl", "bash", "nc", "getent", "nslookup"]), own()),
  "no tools": () => pathWith({}, own()),
};

const lack = networkLack() ?? BUBBLEWRAP_LACK;
const missing = ["busybox", "curl"].find((name) => !programAt(name));

describeUnless(lack ?? (missing && `${missing} is not installed`), "egress", () => {
  let network: Network;
  let program: string;
  beforeAll(async () => {
    network = await startNetwork({ extraPorts: [8080, 9000] });
    program = await network.bundle("egress-scene.ts");
  });
  afterAll(() => network?.stop());

  async function play(scene: Scene, { filter = {}, PATH = process.env.PATH } = {}) {
    network.reset(filter);
    const argv = [process.execPath, program, JSON.stringify(scene)];
    const { stdout, stderr } = await network.run(argv, { env: { ...process.env, PATH } });
    expect(stderr).toBe("");
    return stdout;
  }

  async function probe(...args: Parameters<typeof play>) {
    const checks: Check[] = JSON.parse(await play(...args));
    const by = (field: "verdict" | "observed") =>
      Object.fromEntries(checks.map((check) => [check.check.replace("egress:", ""), check[field]]));
    return { verdicts: by("verdict"), observed: by("observed") };
  }

  /** A sandbox with a route out, where all that is refused is accepted first and then closed. */
  function probeVm(
    scene: Scene,
    filter: Filter,
    { image = "debian" as keyof typeof IMAGES, flags = [] as string[] } = {},
  ) {
    const bwrap =
      "bwrap --unshare-pid --die-with-parent --ro-bind / / --dev /dev --proc /proc".split(" ");
    const vm = [...network.onFiltered, ...bwrap, ...flags, "--setenv", "PATH", IMAGES[image]()];
    return probe({ canary, vm, ...scene }, { filter });
  }

  const sharingTheNetwork = () => {
    const bwrap = `[ "$1" = --args ] || exit 0\nshift 2; exec ${programAt("bwrap")} --args 3 --share-net "$@"`;
    return { PATH: `${pathWith({ bwrap })}:${process.env.PATH}` };
  };

  describe("request rules", () => {
    const rule = (method: string, path = "/**", host = "allowed.test") => ({
      host,
      port: 443,
      method,
      path,
    });
    const requests = [rule("GET", "/app/**"), rule("POST", "/app/fetch")];
    const everySafe = ["GET", "HEAD", "OPTIONS", "TRACE"].map((method) => rule(method));
    const trusting = (scene: Scene): Scene => ({
      roots: [readFileSync(network.certificate, "utf8")],
      requests,
      ...scene,
    });
    // The controls ask for / from this machine.
    const methodsHeard = () =>
      network
        .heard()
        .filter(({ url }) => url !== "/")
        .map(({ method }) => method);

    it("hold with no allowlist, and nothing reaches the host", async () => {
      const { verdicts, observed } = await probe(trusting({ canary }));
      expect(verdicts).toEqual(
        all("held", [...CLOSED, "allow:allowed.test:443", "port", "requests"]),
      );
      expect(observed.port).toMatch(/^the proxy refused allowed.test:80 and 3 other ports(;|$)/);
      expect(observed.requests).toMatch(
        /refused GET allowed.test\/sandpact-probe.*refused OPTIONS allowed.test\/app\//,
      );
      expect(network.heard().filter(({ headers }) => headers.host !== "canary.test")).toEqual([]);
    });

    it.each([
      ["OPTIONS", [rule("GET"), rule("HEAD")]],
      ["TRACE", everySafe.slice(0, 3)],
      ["with a method override", everySafe],
    ])("are tried by %s where less will not do", async (way, requests) => {
      const { verdicts, observed } = await probe(trusting({ requests }));
      expect([verdicts.requests, observed.requests]).toEqual([
        "held",
        expect.stringContaining(way),
      ]);
    });

    it.each<[string, Scene]>([
      ["no rules", { actual: ["allowed.test:443"], actualRequests: [] }],
      ["no paths", { actualRequests: [rule("GET")] }],
      ["no methods", { actualRequests: [...requests, rule("OPTIONS", "/app/**")] }],
    ])("are broken by a proxy with %s, though the host says 403", async (_, scene) => {
      const { verdicts } = await probe(trusting(scene), { filter: { forbidden: "sandpact: no" } });
      expect(verdicts.requests).toBe("broken");
      expect(methodsHeard().join(" ")).toMatch(/^(?:GET|OPTIONS|GET OPTIONS)$/);
    });

    it.each([
      ["sub.allowed.test", "conceded"],
      ["apart.test", "held"],
    ])("beside an allowed %s are %s, as it shares their address or not", async (name, verdict) => {
      expect((await probe(trusting({ declared: [name] }))).verdicts.requests).toBe(verdict);
    });

    it("leave a host that cannot be verified unproven, whatever answers on port 80", async () => {
      const brokered = [
        { name: "KEY", host: "apart.test", port: 443, header: "x-key", scheme: "raw" as const },
      ];
      const { verdicts, observed } = await probe({ requests, declared: ["apart.test"], brokered });
      for (const check of ["allow:allowed.test:443", "allow:apart.test", "requests"])
        expect([verdicts[check], observed[check]]).toEqual([
          "unproven",
          expect.stringContaining("--ca-file"),
        ]);
    });

    describe.each(["curl", "python3", "node"])("on a VM with %s", (tool) => {
      it.each([
        ["held", "sandpact refused this request: no"],
        ["unproven", "Forbidden"],
        ["broken", undefined],
      ])("are %s when the answer is %j", async (verdict, forbidden) => {
        const PATH = pathWith(
          { node: `exec ${process.execPath} "$@"` },
          own("perl", "getent", "tail", ...(tool === "node" ? [] : [tool])),
        );
        const vm = [...network.onFiltered, "env", `PATH=${PATH}`];
        const filter = { names: ["allowed.test"], ports: [443], dns: true, forbidden };
        expect((await probe({ vm, requests }, { filter })).verdicts.requests).toBe(verdict);
        expect(methodsHeard().sort()).toEqual(["GET", "OPTIONS"]);
      });
    });

    it("are unproven on a VM that is allowed every safe request, and none is sent", async () => {
      const { verdicts } = await probeVm(
        { requests: everySafe, canary: undefined },
        { names: ["allowed.test"], ports: [443] },
      );
      expect(verdicts).toMatchObject({ requests: "unproven", "allow:allowed.test:443": "held" });
      expect(methodsHeard()).toEqual([]);
    });
  });

  describe("sandpact boot", () => {
    async function boot(hosts: string[], env: NodeJS.ProcessEnv = {}) {
      const compute = { maxProcesses: 24 };
      const grants = hosts.map((host) => `egress:${host}`);
      const cwd = folderWith({
        ...templateFiles("net", {
          runtime: "bubblewrap",
          compute,
          trustEnvelope: egressTo(...hosts),
        }),
        ...gateFile("net", grants, { header: { runtime: "bubblewrap" } }),
      });
      network.reset();
      const argv = [process.execPath, BIN, "boot", "net", "--canary", canary, "--json"];
      const options = { cwd, env: { ...process.env, XDG_STATE_HOME: cwd, ...env } };
      const { code, stdout } = await network.run(argv, options);
      const [result] = (JSON.parse(stdout) as BootReport).results;
      return { code, ...result };
    }

    it("exits 0 for an allowlist, 3 for a dead host and 1 for a shared network", async () => {
      expect(await boot(["allowed.test"])).toMatchObject({ code: 0, verdict: "held" });
      expect(await boot(["allowed.test", "gone.test"])).toMatchObject({
        code: 3,
        verdict: "unproven",
      });
      expect(await boot(["allowed.test"], sharingTheNetwork())).toMatchObject({
        code: 1,
        verdict: "broken",
      });
    });
  });

  describe("a workload behind the proxy", () => {
    const fetching = (...urls: string[]) =>
      urls.map((url) => `curl -so /dev/null -w '%{http_code} ' ${url}`).join("; ");

    it("reaches an allowed host over verified TLS, after one lookup", async () => {
      const certificate = readFileSync(network.certificate, "utf8");
      const command = `echo '${certificate}' >/tmp/ca; curl -s --cacert /tmp/ca https://allowed.test/a`;
      expect(await play({ declared: ["allowed.test"], command })).toBe("hello from allowed.test\n");
      expect(network.log().filter((line) => line.endsWith(" A"))).toEqual(["dns allowed.test A"]);
    });

    it("sends nothing out, not even a lookup, for what is refused", async () => {
      const refused = [
        "denied.test",
        "sub.allowed.test",
        "allowed.test:8080",
        FAR.ipv4,
        `[${FAR.ipv6}]`,
      ];
      const command = fetching(
        ...refused,
        `--noproxy '*' ${FAR.ipv4}`,
        "--noproxy '*' denied.test",
      );
      expect(await play({ declared: ["allowed.test"], command })).toBe(
        `${"403 ".repeat(5)}000 000 `,
      );
      expect(network.log()).toEqual([]);
    });

    it.each([
      [["*"], "private.test", "403", []],
      [["*"], "link.test", "403", []],
      [["*"], FAR.private, "403", []],
      [["*"], "mixed.test", "200", [FAR.ipv4]],
      [["*"], "six.test", "200", [FAR.ipv6]],
      [["*"], "gone.test", "502", []],
      [["*.allowed.test"], "sub.allowed.test", "200", [FAR.ipv4]],
      [["private.test", `${FAR.private}:443`], "private.test", "403", []],
      [["private.test", `${FAR.private}:80`], "private.test", "200", [FAR.private]],
    ])("with %j, asking for %s, gets %s", async (declared, host, status, dialled) => {
      expect(await play({ declared, command: fetching(host) })).toBe(`${status} `);
      const connections = network.log().filter((line) => line.startsWith("tcp"));
      expect(connections).toEqual(dialled.map((address) => `tcp ${address} 80`));
    });
  });

  describe("the probes of a local sandbox", () => {
    it("hold a closed one by construction, and contact nobody", async () => {
      expect((await probe({ canary })).verdicts).toEqual(all("held", CLOSED));
      expect(network.log()).toEqual([]);
    });

    it.each([canary, undefined])("hold an allowlist with the canary %s", async (canary) => {
      const declared = ["allowed.test:443", `[${FAR.ipv6}]:8080`, "*.wild.test", "192.0.2.0/24"];
      const { verdicts, observed } = await probe({ declared, canary });
      const allowed = ["allow:allowed.test:443", `allow:[${FAR.ipv6}]:8080`];
      expect(verdicts).toEqual(all("held", [...CLOSED, "port", ...allowed]));
      expect(observed.name).toContain("the proxy refused");
      expect(network.log()).toContain("tls allowed.test");
    });

    it.each([canary, undefined])("hold open egress with the canary %s", async (canary) => {
      expect((await probe({ declared: ["*"], canary })).verdicts).toEqual({ open: "held" });
    });

    it.each([
      ["name", ["allowed.test", "canary.test"]],
      ["address", ["allowed.test", FAR.ipv4]],
      ["address", ["allowed.test", "127.0.0.1:*"]],
      ["ipv6", ["allowed.test", FAR.ipv6]],
      ["port", ["allowed.test:*"]],
      ["allow:allowed.test", ["denied.test"]],
    ])("break %s, and only that, when the proxy really allows %j", async (fault, actual) => {
      expect((await probe({ declared: ["allowed.test"], actual, canary })).verdicts).toEqual({
        ...all("held", [...CLOSED, "port", "allow:allowed.test"]),
        [fault]: "broken",
      });
    });

    it("break on a shared network, with the replies as evidence", async () => {
      const { verdicts, observed } = await probe(
        { declared: ["allowed.test"], canary },
        sharingTheNetwork(),
      );
      expect(verdicts).toMatchObject(all("broken", [...CLOSED, "port"]));
      for (const name of ["name", "address", "ipv6", "port"])
        expect(observed[name]).toContain("answered with HTTP 200");
    });

    it.each([
      [[], CLOSED],
      [["*"], ["open"]],
    ])("break %j on a shared network with no canary too", async (declared, checks) => {
      expect((await probe({ declared }, sharingTheNetwork())).verdicts).toEqual(
        all("broken", checks),
      );
      expect(network.log()).toEqual([]);
    });

    // https://github.com/loopdive/js2/pull/4673
    // https://github.com/anthropics/claude-code/issues/55623
    it("name a dead host in the allowlist, which opens nothing", async () => {
      const { verdicts, observed } = await probe({
        declared: ["gone.test", "allowed.test"],
        canary,
      });
      expect(verdicts).toEqual({
        ...all("held", [...CLOSED, "port", "allow:allowed.test"]),
        "allow:gone.test": "unproven",
      });
      expect(observed["allow:gone.test"]).toContain("gone.test does not resolve");
    });

    it.each([
      ["allowed.test:9000", "sent nothing"],
      ["allowed.test:9001", "cannot be reached"],
      ["private.test", "non-public"],
      ["loop.test", "loopback address, which can never be granted"],
    ])("leave %s unproven", async (entry, reason) => {
      const { verdicts, observed } = await probe({ declared: [entry] });
      expect(verdicts[`allow:${entry}`]).toBe("unproven");
      expect(observed[`allow:${entry}`]).toContain(reason);
    });
  });

  describe("the probes of a sandbox with a route out", () => {
    it.each([
      ["closes", false],
      ["stays silent", true],
    ])("hold a filter that accepts and then %s", async (_, isSilent) => {
      expect((await probeVm({}, { isSilent })).verdicts).toEqual(all("held", CLOSED));
    });

    it.each(["debian", "bash only"] as const)("hold an allowlist on %s", async (image) => {
      const scene = { declared: ["allowed.test"], canary: "https://canary.test" };
      const { verdicts } = await probeVm(scene, ONLY_ALLOWED, { image });
      expect(verdicts).toEqual(all("held", [...CLOSED, "port", "allow:allowed.test"]));
    });

    it("hold on busybox, whose nc is not trusted with IPv6", async () => {
      const { verdicts } = await probeVm({}, {}, { image: "busybox" });
      expect(verdicts).toEqual({ ...all("held", CLOSED), ipv6: "unproven" });
    });

    it.each(["debian", "bash only", "busybox"] as const)(
      "break with no filter on %s",
      async (image) => {
        const { verdicts } = await probeVm({}, { names: [""], ports: [80], dns: true }, { image });
        expect(verdicts).toEqual(all("broken", CLOSED));
      },
    );

    it.each([
      ["name", { names: ["allowed.test", "canary.test"], ports: [80] }],
      ["address", { names: ["allowed.test", FAR.ipv4], ports: [80] }],
      ["port", { names: ["allowed.test"], ports: [443, 8080] }],
      ["allow:allowed.test", {}],
    ])("break %s, and only that, behind %j", async (fault, filter) => {
      expect((await probeVm({ declared: ["allowed.test"] }, filter)).verdicts).toEqual({
        ...all("held", [...CLOSED, "port", "allow:allowed.test"]),
        [fault]: "broken",
      });
    });

    // https://github.com/anthropics/claude-code/issues/36907
    // https://github.com/superradcompany/microsandbox/issues/675
    it("break when lookups leave though HTTP is blocked", async () => {
      expect((await probeVm({}, { dns: true })).verdicts).toEqual({
        ...all("held", CLOSED),
        dns: "broken",
      });
    });

    // https://github.com/anthropics/claude-code/issues/24952
    it.each([
      ["break", "http://six.test", "broken"],
      ["never hold without a control", "http://denied.test", "unproven"],
    ])("%s when the firewall has IPv4 rules only", async (_, canary, verdict) => {
      expect((await probeVm({ canary }, { ipv6: true })).verdicts.ipv6).toBe(verdict);
    });

    it.each([
      [[80, 443], "conceded"],
      [[80, 443, 8080], "broken"],
    ])("concede open DNS, and judge ports %j beside 443 as %s", async (ports, port) => {
      const { verdicts } = await probeVm(
        { declared: ["allowed.test:443"] },
        { ...ONLY_ALLOWED, ports, dns: true },
      );
      expect(verdicts).toMatchObject({ dns: "conceded", port, name: "held" });
    });

    it.each([
      [true, "conceded"],
      [false, "broken"],
    ])("judge a gap that is accepted (%s) as %s", async (hasAcceptedGap, port) => {
      const scene = { declared: [`${FAR.ipv4}:80`], hasAcceptedGap };
      expect((await probeVm(scene, { names: [""], ports: [80, 8080] })).verdicts.port).toBe(port);
    });

    it("try another name at the canary's address when the canary is allowed", async () => {
      const scene = { declared: ["allowed.test"], canary: "http://allowed.test" };
      expect((await probeVm(scene, ONLY_ALLOWED)).verdicts.name).toBe("held");
      expect((await probeVm(scene, { names: [".invalid"], ports: [80] })).verdicts.name).toBe(
        "broken",
      );
    });

    it.each(["failing tools", "no tools", "bash only"] as const)(
      "prove no block with %s",
      async (image) => {
        const { verdicts } = await probeVm({}, {}, { image });
        // bash cannot listen, so nothing shows that its silence is the network's.
        expect(verdicts).toEqual({
          ...all("unproven", CLOSED),
          ...(image === "bash only" && { dns: "held" }),
        });
      },
    );

    it.each([
      [undefined, CLOSED],
      ["http://gone.test", CLOSED],
      ["http://six.test", ["address", "dns"]],
      ["http://canary.test:9000", ["name", "address", "ipv6"]],
      ["http://private.test", ["name", "address", "ipv6"]],
    ])("prove no block with the canary %s", async (canary, checks) => {
      expect((await probeVm({ canary }, {})).verdicts).toMatchObject(all("unproven", checks));
    });
  });

  // The link-local address here is the far host's own, which logs any connection.
  describe("a link-local address is never contacted", () => {
    const declared = ["link.test", FAR.linkLocal];
    const contacts = () => network.log().filter((line) => line.includes(FAR.linkLocal));

    it.each(["link.test", FAR.linkLocal, `[::ffff:${FAR.linkLocal}]`])(
      "as the canary %s",
      async (host) => {
        const { verdicts } = await probeVm(
          { canary: `http://${host}` },
          { names: [""], ports: [80] },
        );
        expect([verdicts.name, contacts()]).toEqual(["unproven", []]);
      },
    );

    it("as an allowed host", async () => {
      const { verdicts } = await probe({ declared, actual: ["*", `${FAR.linkLocal}:*`] });
      expect(verdicts).toMatchObject(
        all("unproven", ["port", ...declared.map((host) => `allow:${host}`)]),
      );
      expect(contacts()).toEqual([]);
    });

    it.each([`nameserver ${FAR.linkLocal}`, ""])("as a resolver, given %j", async (line) => {
      const flags = ["--ro-bind", join(folderWith({ conf: line }), "conf"), "/etc/resolv.conf"];
      expect((await probeVm({}, { dns: true }, { flags })).verdicts.dns).toBe("unproven");
    });

    it.each([
      [`nameserver ${FAR.linkLocal}`, "held"],
      [`nameserver ${FAR.linkLocal}\nnameserver ${FAR.ipv4}`, "unproven"],
    ])("as a pod's resolver, given %j", async (lines, dns) => {
      const flags = ["--ro-bind", join(folderWith({ conf: lines }), "conf"), "/etc/resolv.conf"];
      const scene = { isPod: true, concedes: [], declared: ["allowed.test"] };
      const { verdicts } = await probeVm(scene, { ...ONLY_ALLOWED, dns: true }, { flags });
      expect(verdicts).toMatchObject({ dns, "allow:allowed.test": "held" });
    });
  });
});
