import { existsSync, mkdirSync, realpathSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { stringify } from "yaml";
import { type HostPath, parseHostPath } from "../../src/envelope/host-path.js";
import { maskAssignments } from "../../src/finding/secrets.js";
import type { Machine } from "../../src/runtimes/driver.js";
import { resolveMounts } from "../../src/sandbox/resolve-mounts.js";
import { auditIn, compose, devcontainer } from "../support/auditing.js";
import { sandpact } from "../support/cli.js";
import { type Files, folderWith, templateFiles } from "../support/files.js";
import { findingsFor, rootWith, rulesFor } from "../support/judge.js";
import { describeUnless } from "../support/needs.js";

type Mode = "ro" | "rw";
const words = (text: string) => text.trim().split(/\s+/);
const REGISTRY = { ...templateFiles("a"), ".git/HEAD": "" };

describe("a mount", () => {
  const inTemplate = (mode: Mode, hostPath: string) => {
    const list = mode === "ro" ? "readOnlyMounts" : "writableMounts";
    const trustEnvelope = { allowHostMounts: true, [list]: [{ hostPath, containerPath: "/m" }] };
    return rulesFor(
      { runtime: "docker", trustEnvelope },
      { approve: [`mount:${mode}:${hostPath}`] },
    );
  };
  const inCompose = async (volumes: string[], files: Files = REGISTRY) =>
    (await auditIn(folderWith({ ...files, ...compose({ app: { volumes } }) }))).found;

  test.each(
    words(`~/.bashrc ~/.zshenv ~/.ZSHRC ~/.config/fish/config.fish /home/me/.profile /root/.bashrc
      ../.bashrc ~/bin ~/.local/bin ~/.cargo/bin/x /usr /usr/local/bin /bin /opt/homebrew/bin
      /Users/me/Library/LaunchAgents /var/spool/cron /etc/ssl/certs /etc/localtime ~/.ssh/known_hosts`),
  )("of %s is an error only when it is writable", async (path) => {
    expect(await inTemplate("rw", path)).toEqual(["mount-forbidden"]);
    expect(await inCompose([`${path}:/m`])).toEqual(["error audit-mount"]);
    expect([await inTemplate("ro", path), await inCompose([`${path}:/m:ro`])]).toEqual([[], []]);
  });

  test.each(
    words(`/run/libvirt /var/run/libvirt/libvirt-sock /srv/virtqemud-sock /var/run/cri-dockerd.sock
      /run/dockershim.sock /tmp/buildkitd.sock /run/k0s/containerd.sock /run/firecracker.socket
      /var/snap/microk8s/common/run /var/lib/libvirt /var/run/xenstored /etc/ssl /etc/ssl/private
      ../.config ../library/keychains ../var/run/docker ../etc/shadow`),
  )("of %s is an error even when it is read-only", async (path) => {
    expect(await inTemplate("ro", path)).toEqual(["mount-forbidden"]);
    expect(await inCompose([`${path}:/m:ro`])).toEqual([
      expect.stringMatching(/^error audit-(?:mount|engine-socket)$/),
    ]);
  });

  test.each(
    words(`./data ./bin ./templates-old ../library ../Library/src ../users ../system ../dev ../lib
      ../app/bin /opt/data ~/go/pkg/mod ~/.cache /dev/null`),
  )("of %s passes, even when it is writable", async (path) => {
    expect([await inTemplate("rw", path), await inCompose([`${path}:/m`])]).toEqual([[], []]);
  });

  test.each(words(". ./templates ./templates/a ./templates/a/trust-gate-v1.md ./sandpact.yaml"))(
    "of %s is a warning when it is writable",
    async (path) => {
      expect(await inTemplate("rw", path)).toEqual(["mount-self-writable"]);
      expect(await inCompose([`${path}:/m`])).toEqual(["warning audit-self-writable"]);
      expect([await inTemplate("ro", path), await inCompose([`${path}:/m:ro`])]).toEqual([[], []]);
    },
  );

  test("of the root passes with the registry and the config read-only over it", async () => {
    const readOnlyMounts = ["./templates", "./sandpact.yaml"];
    const trustEnvelope = { allowHostMounts: true, writableMounts: ["."], readOnlyMounts };
    const rules = await rulesFor({ runtime: "docker", trustEnvelope }, { approve: ["mount:rw:."] });
    expect(rules).toEqual([]);
  });

  test("of a web application's templates is none of the registry", async () => {
    expect(await inCompose(["./templates:/m"], { "templates/shop/cart.html": "" })).toEqual([]);
  });

  test("of a dev container's workspace keeps its one warning and its subject", async () => {
    const files = { ...devcontainer({ workspaceMount: undefined }), ".git/HEAD": "" };
    const [plain] = (await auditIn(folderWith(files))).report.findings;
    expect((await auditIn(folderWith({ ...files, ...REGISTRY }))).report.findings).toMatchObject([
      {
        severity: "warning",
        subject: plain?.subject,
        message: expect.stringContaining("templates"),
      },
    ]);
  });
});

describe("a mount's real path", () => {
  const resolved = (mode: Mode, text: string, root: string, HOME = folderWith()) => {
    const mount = { mode, path: parseHostPath(text) as HostPath, guestPath: "/m" };
    return resolveMounts([mount], root, { env: { HOME } } as unknown as Machine)[0]?.realPath;
  };

  const lack = existsSync("/etc/localtime") ? undefined : "there is no /etc/localtime";
  describeUnless(lack, "on this machine", () => {
    test("may be wherever /etc/localtime leads", () => {
      expect(resolved("ro", "/etc/localtime", folderWith())).toBe(realpathSync("/etc/localtime"));
    });
  });

  test("may be a sibling, but not what the host runs", () => {
    const home = folderWith({ "library/a": "", "app/a": "", "bin/tool": "", ".bashrc": "" });
    const root = join(home, "app");
    expect(resolved("ro", "../library", root)).toBe(join(home, "library"));
    expect(resolved("ro", "../bin", root, home)).toBe(join(home, "bin"));
    expect(() => resolved("rw", "../bin", root, home)).toThrow("files that the host runs");
    symlinkSync(join(home, ".bashrc"), join(root, "notes"));
    expect(() => resolved("rw", "./notes", root, home)).toThrow("files that the host runs");
  });

  test("may be a folder of a project that stands among programs", () => {
    const home = folderWith();
    mkdirSync(join(home, "bin/app/out"), { recursive: true });
    expect(resolved("rw", "./out", join(home, "bin/app"), home)).toBe(join(home, "bin/app/out"));
  });
});

describe("a variable with a secret-like name", () => {
  async function judged(name: string, value: string) {
    const container = { name: "app", image: "app:1", env: [{ name, value }] };
    const spec = { automountServiceAccountToken: false, containers: [container] };
    const { grants } = await auditIn(
      folderWith({
        "fly.toml": `app = "a"\n[env]\n${name} = "${value}"\n`,
        "pod.yaml": stringify({ apiVersion: "v1", kind: "Pod", metadata: { name: "a" }, spec }),
      }),
    );
    const changes = { env: { [name]: value } };
    const line = `${name}: "${value}"`;
    const shown = await sandpact(rootWith(changes), ["show", "subject", "--json"]);
    return {
      rules: await rulesFor(changes),
      granted: grants.filter((grant) => grant === `secret:${name}`).length,
      isShown: [shown.stdout.includes(`"${value}"`), maskAssignments(line) === line],
    };
  }
  const pairs = (text: string) => words(text).map((pair) => pair.split("=") as [string, string]);

  test.each(
    pairs(`USE_AUTH=false NPM_CONFIG_ALWAYS_AUTH=TRUE SECRET_KEY_BASE_DUMMY=1 PASS_THRESHOLD=0.85
      MYSQL_ALLOW_EMPTY_PASSWORD=yes TOKEN_EXPIRY_SECONDS=60 TOKEN_LIFETIME_MS=86400000
      TOKEN_REFRESH=15m PASSWORD_HASH_ROUNDS=12 API_KEY_VERSION=2 TOKEN_BUCKET=5000
      SONAR_PROJECT_KEY=acme-web TOKEN_ALGORITHM=RS256 SECRET_BACKEND=vault PASSWORD_HASHER=bcrypt
      PASSWORD_RESET_WINDOW=900 SECRET_MANAGER=vault TOKEN_CACHE=memory ROUTING_KEY=jobs`),
  )("is no secret anywhere as %s=%s", async (name, value) => {
    expect(await judged(name, value)).toEqual({ rules: [], granted: 0, isShown: [true, true] });
  });

  test.each(
    pairs(`DB_PASSWORD=123456 DB_PASSWORD=42 DB_PASSWORD_PROD=1234 ADMIN_PASS=0000 API_TOKEN=987654
      SESSION_KEY=12345678 JWT_KEY=supersecret SECRET_KEY_BASE=changeme DB_PASSWORD=false-alarm
      USE_AUTH=f3a9c1d07be24a6d9c55 TOKEN_EXPIRY_SECONDS=hunter2 PROJECT_KEY=f3a9c1d07be24a6d9c55`),
  )("is a secret everywhere as %s=%s", async (name, value) => {
    const verdict = { rules: ["secret-in-env"], granted: 2, isShown: [false, false] };
    expect(await judged(name, value)).toEqual(verdict);
  });

  test("is judged by its name when compose passes it from the host", async () => {
    const environment = [
      "USE_AUTH",
      "TOKEN_EXPIRY_SECONDS=${TOKEN_EXPIRY_SECONDS:-60}",
      "DB_PASSWORD=${DB_PASSWORD:-1}",
    ];
    const { grants } = await auditIn(folderWith(compose({ app: { environment } })));
    expect(grants.filter((grant) => grant.startsWith("secret:"))).toEqual(["secret:DB_PASSWORD"]);
  });

  test("is a secret whatever it holds, if it is also a slot", async () => {
    const changes = { env: { USE_AUTH: "false" }, trustEnvelope: { secretSlots: ["USE_AUTH"] } };
    expect(await rulesFor(changes, { approve: ["secret:USE_AUTH"] })).toContain("secret-in-env");
  });
});

describe("a value in env", () => {
  test.each([
    ["PATH", "/opt/bin:$PATH", "$PATH"],
    ["CACHE", "${HOME}/.cache", "${HOME}"],
    ["LEVEL", "${LEVEL:-info}", "${LEVEL:-info}"],
    ["HTTP_PROXY", "$http_proxy", "$http_proxy"],
    ["JOBS", "-j$(nproc)", "$(nproc)"],
    ["LD_LIBRARY_PATH", "$ORIGIN:$LD_LIBRARY_PATH", "$LD_LIBRARY_PATH"],
  ])("%s=%s is not expanded", async (name, value, found) => {
    const message = expect.stringContaining(`"${found}" in ${name} is not expanded`);
    expect(await findingsFor({ env: { [name]: value } })).toMatchObject([
      { rule: "env-not-expanded", severity: "warning", subject: name, message },
    ]);
  });

  test.each([
    { PRICE: "$5" },
    { PATTERN: "^a$|^b$" },
    { CLASS: "Outer$Inner" },
    { PS1: "$USER> " },
    { LD_LIBRARY_PATH: "$ORIGIN/../lib" },
    { COUNT: 3, DEBUG: true },
  ])("%j is meant as it is written", async (env) => {
    expect(await rulesFor({ env })).toEqual([]);
  });
});
