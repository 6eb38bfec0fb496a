import { execFileSync } from "node:child_process";
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import script from "../../../../guest/host-etc.sh?raw";
import { type Files, folderWith } from "../../../../test/support/files.js";
import { needsPosix } from "../../../../test/support/posix.js";
import { hostEtcBinds } from "./binds.js";

function bindsOf(files: Files, closed: readonly string[] = []) {
  needsPosix("sh");
  const etc = folderWith(files);
  execFileSync("chmod", ["-R", "go+rX", etc]);
  for (const path of closed) chmodSync(join(etc, path), 0o640);
  return hostEtcBinds(execFileSync("sh", ["-c", script, "sh", etc], { encoding: "utf8" }));
}

const empty = (paths: readonly string[]) => Object.fromEntries(paths.map((path) => [path, ""]));

it.each([
  ["Debian and Ubuntu", "java-17-openjdk"],
  ["Arch", "java21-openjdk"],
  ["Fedora", "java/java-21-openjdk/java-21-openjdk-21.0.5.0.11-1.fc41.x86_64/conf"],
])("shows Java and Maven as %s keep them, and none of their secrets", (_, jdk) => {
  const needed = [`${jdk}/security/java.security`, `${jdk}/logging.properties`, "maven/m2.conf"];
  const secret = [
    ...["management/jmxremote.password", "management/management.properties", "net.properties"],
    ...["security/server.jks", "security/keystore.p12"],
  ].map((path) => `${jdk}/${path}`);
  const others = ["maven/settings.xml", "java/maven.conf", "ssl/private/a.key", "ssl/openssl.cnf"];
  const binds = bindsOf(empty([...needed, ...secret, ...others]));
  expect(binds.map(({ source }) => source).sort()).toEqual(
    needed.map((path) => `/etc/${path}`).sort(),
  );
});

it("leaves out a file that is closed to other users", () => {
  const closed = ["python3.12/sitecustomize.py", "java-21-openjdk/security/java.security"];
  expect(bindsOf(empty([...closed, "services"]), closed)).toMatchObject([
    { source: "/etc/services", target: "/etc/services" },
  ]);
});

it("covers the keys that lie among the certificates", () => {
  const pem = (kind: string) => `-----BEGIN ${kind}-----\n`;
  const keys = {
    "pki/tls/certs/localhost.pem": pem("CERTIFICATE") + pem("RSA PRIVATE KEY"),
    "ssl/certs/java/server.jks": "",
    "ssl/certs/my site.p12": "",
  };
  const trusted = { "ssl/certs/ca.crt": pem("CERTIFICATE"), "ssl/certs/java/cacerts": "" };
  const binds = bindsOf({ ...keys, ...trusted });
  expect(binds.map(({ source, target }) => `${source} ${target}`).sort()).toEqual(
    Object.keys(keys).map((path) => `/dev/null /etc/${path}`),
  );
});

it("takes nothing from a login's greeting", () => {
  expect(hostEtcBinds("Welcome\nshow /home/me\nto show /etc/shadow\nready\n")).toEqual([]);
});
