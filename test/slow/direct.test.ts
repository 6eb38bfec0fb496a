import { text } from "node:stream/consumers";
import { beforeAll, expect, it, onTestFinished } from "vitest";
import { driver } from "../../src/runtimes/bubblewrap/launch.js";
import { BUBBLEWRAP_LACK } from "../support/bubblewrap.js";
import { closedSpec, requestFor } from "../support/contract.js";
import { ENGINES, IMAGES, interceptCli } from "../support/engines.js";
import { type Changes, egressTo } from "../support/files.js";
import { describeUnless } from "../support/needs.js";
import { type Network, networkLack, startNetwork } from "../support/network.js";
import { relayedRuntimes, variablesFor } from "../support/relayed.js";
import { box, runRepository } from "../support/running.js";

/** Prints the last line of each HOST:PORT's reply, or why there is none. */
const GET = [
  ...["perl", "-MSocket", "-e"],
  `for (@ARGV) {
    my ($host, $port) = split /:/;
    socket(my $socket, AF_INET, SOCK_STREAM, 0);
    my $address = inet_aton($host) or print("unknown\\n"), next;
    connect($socket, pack_sockaddr_in($port, $address)) or print("refused\\n"), next;
    syswrite($socket, "GET /direct HTTP/1.0\\r\\nHost: $host\\r\\n\\r\\n");
    print((<$socket>)[-1]);
  }`,
];
/** Listens at each ADDRESS:PORT in turn. */
const LISTEN = [
  ...["perl", "-MSocket", "-e"],
  `for (@ARGV) {
    my ($address, $port) = split /:/;
    socket(my $socket, AF_INET, SOCK_STREAM, 0);
    print bind($socket, pack_sockaddr_in($port, inet_aton($address))) && listen($socket, 1) ? "up\\n" : "$!\\n";
  }`,
];
const NOTE = "ignores the proxy variables";

const allowing = (hosts: string[], changes: Changes = {}, ingressPorts: number[] = []) =>
  box({ ...changes, trustEnvelope: { ...egressTo(...hosts), ingressPorts } }, [
    ...hosts.map((host) => `egress:${host}`),
    ...ingressPorts.map((port) => `ingress:${port}`),
  ]);

describeUnless(networkLack(), "a program that ignores the proxy variables", () => {
  let network: Network;
  beforeAll(async () => {
    network = await startNetwork({ extraPorts: [8080] });
    return () => network.stop();
  });

  function run(files: ReturnType<typeof box>, args: string[], env = {}) {
    const repo = runRepository(files);
    network.reset();
    return repo.run(["box", "--no-workspace", ...args], env, network.onNear(repo.root));
  }

  describeUnless(BUBBLEWRAP_LACK, "with directHosts off", () => {
    it("leaves every port to the sandbox's own servers, and says nothing", async () => {
      const files = allowing(["allowed.test:8080"], { runtimeOptions: { directHosts: false } });
      expect(await run(files, ["--", ...LISTEN, "0.0.0.0:8080"])).toMatchObject({
        stdout: "up\n",
        stderr: "",
      });
    });
  });

  for (const { runtime, lack, baseImage } of relayedRuntimes()) {
    describeUnless(lack, `on ${runtime}`, () => {
      it("reaches each exact name on its own ports, and nothing else", async () => {
        const env = await variablesFor(runtime, network.onNear("/"));
        const files = allowing(["allowed.test", "apart.test:8080"], { runtime, baseImage });
        const places = [
          "allowed.test:80",
          "apart.test:8080",
          "allowed.test:8080",
          "denied.test:80",
        ];
        const { stdout, stderr } = await run(files, ["--", ...GET, ...places], env);
        expect(stdout, stderr).toBe(
          "hello from allowed.test\nhello from apart.test\nrefused\nunknown\n",
        );
        expect(stderr).not.toContain(NOTE);
      });
    });
  }

  describeUnless(BUBBLEWRAP_LACK, "on bubblewrap", () => {
    it("is held to the rules of a decrypted host", async () => {
      const trustEnvelope = {
        ...egressTo("apart.test"),
        allowedRequests: [{ host: "allowed.test", methods: ["GET"] }],
      };
      const files = box({ trustEnvelope }, ["egress:apart.test", "request:GET:allowed.test/**"]);
      const curl = "curl -so /dev/null --noproxy '*' -w '%{http_code} '";
      const line = `${curl} https://allowed.test; ${curl} -X PUT https://allowed.test; ${curl} https://apart.test`;
      const args = ["--ca-file", network.certificate, "--shell", "--", line];
      const { stdout, stderr } = await run(files, args);
      expect(stdout, stderr).toBe("200 403 200 ");
    });

    it("leaves a granted port to the sandbox's own server: on 127.0.0.1, or anywhere if it is published", async () => {
      const files = allowing(["allowed.test", "apart.test:8080", "*.allowed.test"], {}, [80]);
      const { stdout, stderr } = await run(files, [
        "--",
        ...LISTEN,
        "0.0.0.0:80",
        "127.0.0.1:8080",
        "127.0.0.1:443",
      ]);
      expect(stdout, stderr).toBe("up\nup\nup\n");
      expect(stderr).toMatch(/port 80 is at 127\.0\.0\.1:\d+/);
      expect(stderr).toMatch(
        /cannot reach \*\.allowed\.test \(.*nor allowed\.test:80 \(the port is/,
      );
    });
  });

  describeUnless(ENGINES[0].lack, "in an image with only BusyBox", () => {
    it("is said to reach nothing, while the proxy variables work", async () => {
      const changes = { runtime: "docker", baseImage: { source: IMAGES.busybox } };
      const wget = ["--", "wget", "-qO-", "http://allowed.test/"];
      const { stdout, stderr } = await run(allowing(["allowed.test"], changes), wget);
      expect(stdout, stderr).toBe("hello from allowed.test\n");
      expect(stderr).toContain("cannot reach allowed.test:80 or allowed.test:443 (that needs perl");
    });
  });

  describeUnless(ENGINES[1].lack, "where the engine refuses low ports", () => {
    it("still reaches the others, and the run says which it does not", async () => {
      const refuse = `case "$*" in *--sysctl*) echo "open /proc/sys/net/ipv4/ip_unprivileged_port_start: Read-only file system" >&2; exit 126; esac`;
      const changes = { runtime: "podman", baseImage: { source: IMAGES.debian } };
      const { stdout, stderr } = await run(
        allowing(["allowed.test", "apart.test:8080"], changes),
        ["--", ...GET, "allowed.test:80", "apart.test:8080"],
        interceptCli("podman", refuse).env,
      );
      expect(stdout, stderr).toBe("refused\nhello from apart.test\n");
      expect(stderr).toContain("cannot reach allowed.test:80 or allowed.test:443 (");
    });
  });
});

describeUnless(BUBBLEWRAP_LACK, "the low ports of a bubblewrap sandbox", () => {
  it.each([
    [[80], { userNamespaces: true }, "up\n"],
    [[80], { userNamespaces: false }, "up\n"],
    [[8000], {}, "Permission denied\n"],
  ])(
    "with ingressPorts %j and %j, are the same after a restart",
    async (ingressPorts, options, said) => {
      const request = requestFor("bubblewrap", closedSpec({ ingressPorts, options }));
      const instance = await driver.create(request as never, { env: process.env });
      onTestFinished(() => instance.destroy());
      const listen = () => text(instance.spawn({ argv: [...LISTEN, "0.0.0.0:80"] }).stdout);
      expect(await listen()).toBe(said);
      await instance.stopAll?.();
      expect(await listen()).toBe(said);
    },
  );
});
