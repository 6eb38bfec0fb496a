import { chmodSync, copyFileSync, existsSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, it } from "vitest";
import { driver as bubblewrap } from "../../../src/runtimes/bubblewrap/launch.js";
import type { Spec } from "../../../src/runtimes/spec.js";
import { driver as ssh } from "../../../src/runtimes/ssh/launch.js";
import { BUBBLEWRAP_LACK } from "../../support/bubblewrap.js";
import { capture, createSandbox, type Subject } from "../../support/contract.js";
import { type Files, folderWith } from "../../support/files.js";
import { describeUnless } from "../../support/needs.js";
import { SSHD_LACK, startSshd } from "../../support/sshd.js";

const BUSYBOX = "/usr/bin/busybox";
const lackOf = (...paths: string[]) =>
  paths.flatMap((path) => (existsSync(path) ? [] : `${path} is missing`))[0];
const PROGRAMS_LACK = lackOf(
  ...["javac", "mvn", "fc-match", "openssl", "python3"].map((name) => `/usr/bin/${name}`),
  "/etc/services",
);

const WHO = 'echo "$(id -un) $(id -gn) $USER $LOGNAME $(uname -n) $(cat /etc/hostname) $LANG"';
const SANDBOX = "sandbox sandbox sandbox sandbox sandbox sandbox C.UTF-8\n";

const local: Subject = { runtime: "bubblewrap", driver: bubblewrap, machine: { env: process.env } };

/** Gives a shell in a new sandbox. A script must succeed, with nothing on stderr. */
async function shellIn(...args: Parameters<typeof createSandbox>) {
  const sandbox = await createSandbox(...args);
  return async (script: string) => {
    const { stdout, ...rest } = await capture(sandbox, ["sh", "-ec", script], {
      timeoutMs: 100_000,
    });
    expect(rest, script).toMatchObject({ exitCode: 0, stderr: "" });
    return stdout;
  };
}

function ordinaryPrograms(subject: () => Subject): void {
  it.each([false, true])("opens the standard streams by name (root: %s)", async (root) => {
    const script = "cat /dev/stdin >/dev/stdout; echo two >/dev/stderr; cat <(echo 3) >>/dev/fd/1";
    const sandbox = await createSandbox(subject(), { root });
    expect(await capture(sandbox, ["bash", "-ec", script], { stdin: "one\n" })).toMatchObject({
      stdout: "one\n3\n",
      stderr: "two\n",
    });
  });

  it("has a user's name, a UTF-8 locale, and a host name that leads to loopback", async () => {
    const sh = await shellIn(subject());
    expect(await sh(WHO)).toBe(SANDBOX);
    expect(await sh("printf é | wc -m")).toBe("1\n");
    expect(await sh("getent hosts sandbox")).toMatch(/^127\.0\.0\.1 /);
  });

  it("names root as root, and lets the template choose the locale", async () => {
    const sh = await shellIn(subject(), { root: true, env: { LANG: "C" } });
    expect(await sh(WHO)).toBe("root root root root sandbox sandbox C\n");
  });

  it("hides the rest of /etc", async () => {
    const sh = await shellIn(subject());
    const shown = (await sh("find /etc")).split("\n");
    const secret =
      /^\/etc\/(?:shadow|fstab|environment|machine-id|ssh|ssl\/private)$|settings\.xml$|management|net\.properties/;
    expect(shown).toContain("/etc/passwd");
    expect(shown.filter((path) => secret.test(path))).toEqual([]);
  });

  describeUnless(PROGRAMS_LACK, "the host's programs", () => {
    it("runs Java, with its cryptography and trusted certificates, and Maven", async () => {
      const sh = await shellIn(subject());
      const program = `class Hi { public static void main(String[] a) throws Exception {
        javax.crypto.Cipher.getInstance("AES");
        var trust = javax.net.ssl.TrustManagerFactory.getInstance("PKIX");
        trust.init((java.security.KeyStore) null);
        var issuers = ((javax.net.ssl.X509TrustManager) trust.getTrustManagers()[0]).getAcceptedIssuers();
        System.out.println(java.net.InetAddress.getLocalHost() + " " + (issuers.length > 0));
      } }`;
      expect(await sh(`echo '${program}' >Hi.java; java Hi.java`)).toBe("sandbox/127.0.0.1 true\n");
      const pom =
        "<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>b</artifactId><version>1</version></project>";
      expect(await sh(`echo '${pom}' >pom.xml; mvn -B -o validate 2>&1`)).toContain(
        "BUILD SUCCESS",
      );
    }, 120_000);

    it("runs fontconfig, OpenSSL and Python, and knows services and protocols", async () => {
      const sh = await shellIn(subject());
      expect(await sh("fc-match monospace")).toMatch(/Mono/);
      const request = "-x509 -newkey ed25519 -nodes -keyout key -subj /CN=a.test";
      expect(await sh(`openssl req ${request} 2>log | openssl x509 -text`)).toContain("CA:TRUE");
      const python =
        'import socket, sitecustomize; print(socket.getservbyname("https"), socket.getprotobyname("tcp"))';
      expect(await sh(`/usr/bin/python3 -c '${python}'`)).toBe("443 6\n");
      expect(await sh("cat /etc/os-release")).toBe(readFileSync("/etc/os-release", "utf8"));
    });
  });
}

describeUnless(BUBBLEWRAP_LACK, "on bubblewrap", () => {
  ordinaryPrograms(() => local);

  it.each(["/home/sandbox/.config/tool", "/tmp/a/b/tool"])(
    "can write in the folders above a mount on %s",
    async (guestPath) => {
      const realPath = folderWith({ rc: "words" });
      chmodSync(realPath, 0o755);
      const path = { base: ".", up: 0, segments: [] } as const;
      const mounts = [{ realPath, guestPath, mode: "ro", path }] as const;
      const sh = await shellIn(local, { mounts }, { mounts, root: realPath });
      expect(await sh(`cd ${guestPath}; mkdir ../other ../../more; cat rc`)).toBe("words");
    },
  );
});

describeUnless(BUBBLEWRAP_LACK ?? lackOf(BUSYBOX), "in a root file system", () => {
  function image(files: Files, change?: (folder: string) => void): Partial<Spec> {
    const source = folderWith({ "bin/sh": "", ...files });
    copyFileSync(BUSYBOX, join(source, "bin/sh"));
    for (const path of [source, join(source, "bin/sh")]) chmodSync(path, 0o755);
    for (const name of ["id", "uname", "cat"]) symlinkSync("sh", join(source, "bin", name));
    change?.(source);
    return { image: { source } };
  }
  const others = { "etc/group": "", "etc/hosts": "", "etc/hostname": "built", "etc/own": "kept" };
  const link = (folder: string) => symlinkSync("/etc/shadow", join(folder, "etc/passwd"));

  describe("the user and the host have their names", () => {
    it("with no /etc", async () => {
      expect(await (await shellIn(local, image({})))(WHO)).toBe(SANDBOX);
    });

    it.each([
      ["another user of that number", { ...others, "etc/passwd": "node:x:1000:1000:::\n" }],
      ["an /etc that has no such files", { "etc/own": "kept" }],
      ["a link in the place of one", others, link],
    ])("with %s", async (_, files, change?: typeof link) => {
      const sh = await shellIn(local, image(files, change));
      expect(await sh(`${WHO}; cat /etc/own; test ! -e /etc/services`)).toBe(`${SANDBOX}kept`);
    });
  });
});

describeUnless(SSHD_LACK, "over ssh", () => {
  let sshd: Awaited<ReturnType<typeof startSshd>>;
  beforeAll(async () => {
    sshd = await startSshd();
    return sshd.stop;
  });
  ordinaryPrograms(() => ({
    runtime: "ssh",
    driver: ssh,
    machine: { env: { PATH: process.env.PATH, ...sshd.env } },
  }));
});
