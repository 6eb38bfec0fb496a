import { readFileSync } from "node:fs";
import { join } from "node:path";
import { rootCertificates } from "node:tls";
import { beforeAll, expect, it } from "vitest";
import { findProgram } from "../../src/host/child.js";
import { BUBBLEWRAP_LACK } from "../support/bubblewrap.js";
import { IMAGES } from "../support/engines.js";
import { type Changes, type Files, folderWith } from "../support/files.js";
import { describeUnless } from "../support/needs.js";
import { type Network, networkLack, startNetwork } from "../support/network.js";
import { relayedRuntimes, variablesFor } from "../support/relayed.js";
import { box, runRepository } from "../support/running.js";

const ruled = (changes: Changes = {}, grants: readonly string[] = [], envelope = {}) =>
  box(
    {
      ...changes,
      trustEnvelope: {
        allowNetworkEgress: true,
        notes: "It reads the test host.",
        allowedRequests: [{ host: "allowed.test", methods: ["GET"] }],
        ...envelope,
      },
    },
    ["request:GET:allowed.test/**", ...grants],
  );

const JAVA = `class Get { public static void main(String[] urls) throws Exception {
  new java.net.URL(urls[0]).openStream().transferTo(System.out);
} }`;
const inSystem = (name: string) => findProgram(name, { env: { PATH: "/usr/local/bin:/usr/bin" } });

describeUnless(BUBBLEWRAP_LACK ?? networkLack(), "a decrypted host", () => {
  let network: Network;
  beforeAll(async () => {
    network = await startNetwork();
    return () => network.stop();
  });

  async function run(files: Files, line: string, flags: string[], env = {}) {
    const repo = runRepository(files);
    network.reset();
    const args = ["box", ...flags, "--shell", "--", line];
    return { ...(await repo.run(args, env, network.onNear(repo.root))), repo };
  }

  it("is trusted by ordinary programs, whatever the template's own variables say", async () => {
    const url = "https://allowed.test";
    const clients = {
      curl: `curl -sS ${url}/curl`,
      git: `git ls-remote ${url}/git`,
      python3: `python3 -c 'import urllib.request as r; r.urlopen("${url}/python3")'`,
      node: `node -e 'fetch("${url}/node")'`,
      pip3: `pip3 download --retries 0 --disable-pip-version-check -d /tmp -i ${url}/pip3 absent`,
      npm: `npm --registry ${url} --fetch-retries 0 --no-update-notifier view npm`,
      javac: `java Get.java ${url}/javac`,
    };
    const present = Object.entries(clients).filter(([name]) => inSystem(name));
    const env = {
      GIT_SSL_CAINFO: "/nowhere.pem",
      CURL_CA_BUNDLE: "/etc/ssl/certs/ca-certificates.crt",
    };
    const { stderr, repo } = await run(
      { ...ruled({ env, compute: { memoryMb: 1024 } }), "Get.java": JAVA },
      present.map(([, line]) => line).join("; "),
      ["--ca-file", network.certificate],
    );
    const paths = network.log().map((line) => /^http allowed.test \/(\w+)/.exec(line)?.[1]);
    expect(paths, stderr).toEqual(
      expect.arrayContaining(["curl", ...present.map(([name]) => name)]),
    );
    expect(stderr).toContain("take the place of GIT_SSL_CAINFO, where no PEM");
    expect(await repo.patches()).toEqual([null]);
  });

  it("is verified by NODE_EXTRA_CA_CERTS as well as by --ca-file, and by nothing else", async () => {
    const other = [
      "--ca-file",
      join(folderWith({ "ca.pem": rootCertificates[0] ?? "" }), "ca.pem"),
    ];
    const line = "curl -sS https://allowed.test/";
    const extra = { NODE_EXTRA_CA_CERTS: network.certificate };
    expect((await run(ruled(), line, other, extra)).stdout).toBe("hello from allowed.test\n");
    await run(ruled(), line, other);
    expect(network.log().filter((each) => each.startsWith("http"))).toEqual([]);
  });

  it("leaves a host that is not decrypted trusted by the template's own roots", async () => {
    const files = {
      ...ruled({ env: { CURL_CA_BUNDLE: "/ca/own.pem" } }, ["egress:apart.test", "mount:ro:./ca"], {
        allowedEgressDomains: ["apart.test"],
        allowHostMounts: true,
        readOnlyMounts: [{ hostPath: "./ca", containerPath: "/ca" }],
      }),
      "ca/own.pem": readFileSync(network.certificate, "utf8"),
    };
    // This reaches the proxy alone.
    const extra = { NODE_EXTRA_CA_CERTS: network.certificate };
    const { stdout, stderr } = await run(files, "curl -sS https://apart.test/", [], extra);
    expect(stdout, stderr).toBe("hello from apart.test\n");
  });
});

for (const { runtime, lack, baseImage } of relayedRuntimes(IMAGES.busybox)) {
  describeUnless(lack, `the roots of a sandbox on ${runtime}`, () => {
    it("gain only the certificates of --ca-file, and nothing without it", async () => {
      const root = `${rootCertificates[0]}\n`;
      const repo = runRepository(box({ runtime, baseImage }));
      Object.assign(repo.env, await variablesFor(runtime));
      const pem = `${root}-----BEGIN PRIVATE ${"KEY"}-----\nAAAA\n-----END PRIVATE KEY-----\n`;
      const SANDPACT_CA_FILE = join(folderWith({ "ca.pem": pem }), "ca.pem");
      const show = 'cat "$NODE_EXTRA_CA_CERTS"; grep -c BEGIN "$SSL_CERT_FILE"';
      const given = await repo.run(["box", "--shell", "--", show], { SANDPACT_CA_FILE });
      const [, added = "", count] = /^(.*\n)(\d+)\n$/s.exec(given.stdout) ?? [];
      expect(added.replaceAll("\n", ""), given.stderr).toBe(root.replaceAll("\n", ""));
      expect(Number(count)).toBeGreaterThan(50);
      const plain = await repo.run(["box", "--shell", "--", "env; ls -A /tmp"]);
      expect(plain.stdout).toContain("HOME=");
      expect(plain.stdout).not.toContain("sandpact-trust");
    });
  });
}
