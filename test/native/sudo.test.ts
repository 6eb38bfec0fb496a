// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are a Dockerfile's own variables
import { describe, expect, it } from "vitest";
import { devcontainerFormat } from "../../src/native/devcontainer/index.js";
import { DEVCONTAINER } from "../support/auditing.js";
import {
  allGrants,
  firstSandbox,
  readIn,
  repositoryWith,
  sourcesOf,
} from "../support/container-files.js";

const ALL = "dev ALL=(ALL) NOPASSWD:ALL";
const GRANT = `RUN echo '${ALL}' > /etc/sudoers.d/dev`;
const FIREWALL = 'RUN echo "dev ALL=(root) NOPASSWD: /bin/fw.sh" > /etc/sudoers.d/fw';
const OFFICIAL = "FROM mcr.microsoft.com/devcontainers/base:1";
const UTILS = "ghcr.io/devcontainers/features/common-utils:2";

function sandboxWith(lines: string, properties = {}) {
  const config = { build: { dockerfile: "Dockerfile" }, remoteUser: "dev", ...properties };
  const root = repositoryWith({
    [DEVCONTAINER]: JSON.stringify(config),
    ".devcontainer/Dockerfile": `FROM debian AS base\n${lines}\n`,
    ".devcontainer/rules/dev": `# all\n${ALL}\n`,
  });
  return firstSandbox(readIn(root, devcontainerFormat, DEVCONTAINER));
}

const rightsWith = (lines: string, properties = {}) =>
  allGrants(sandboxWith(lines, properties)).filter((grant) => /^root|sudo/.test(grant));

describe("root through sudo", () => {
  it.each([
    "ARG U=dev\nRUN true \\\n  # why\n  && echo $U ALL=\\(root\\) NOPASSWD:ALL > /etc/sudoers.d/$U\\\n  && true",
    'ENV U dev\nRUN printf "${U}\\tALL=(ALL:ALL) NOPASSWD: ALL\\n" | tee -a /etc/sudoers',
    "RUN printf '%s ALL=(ALL) NOPASSWD:ALL\\n' dev > /etc/sudoers.d/dev",
    `RUN sh -c "true && echo '${ALL}' >> /etc/sudoers"`,
    `RUN ["sh", "-c", "echo '${ALL}' >> /etc/sudoers"]`,
    `RUN echo '${ALL}' | EDITOR='tee -a' visudo`,
    `RUN <<EOF\nset -e\necho '${ALL}' >> /etc/sudoers\nEOF`,
    `RUN cat <<'EOF' > /etc/sudoers.d/dev\n${ALL}\nEOF`,
    `RUN { echo 'Defaults env_reset'; echo '${ALL}'; } > /etc/sudoers.d/dev`,
    `RUN echo '${ALL}' > /tmp/r && install -m 440 /tmp/r /etc/sudoers.d/dev`,
    `COPY <<EOF /etc/sudoers.d/dev\n${ALL}\nEOF`,
    "COPY --chmod=440 rules/dev /etc/sudoers.d/",
    "COPY rules /etc/sudoers.d",
    "COPY rules/dev /tmp/x\nRUN mv /tmp/x /etc/sudoers.d/dev",
    "RUN useradd -m -G video,sudo dev && echo '%sudo ALL=(ALL) NOPASSWD:ALL' >> /etc/sudoers",
    "RUN adduser dev wheel && sed -i 's/^# \\(%wheel.*NOPASSWD.*\\)/\\1/' /etc/sudoers",
    "RUN usermod -aG sudo dev && echo 'dev:dev' | chpasswd",
    "RUN gpasswd -a dev wheel && passwd -d dev",
    "RUN addgroup dev wheel && echo 'permit nopass :wheel' > /etc/doas.d/doas.conf",
    "RUN echo 'dev ALL=NOPASSWD: /bin/fw.sh, /usr/bin/apt-get' > /etc/sudoers.d/dev",
    `${GRANT}\nFROM base`,
    `${GRANT}\nFROM alpine\nCOPY --from=base /etc/sudoers.d/dev /etc/sudoers.d/dev`,
  ])("is seen in %j", (lines) => {
    expect(rightsWith(lines)).toEqual(["root"]);
  });

  it.each([
    "RUN apt-get install sudo && usermod -aG sudo dev",
    "RUN echo 'dev ALL=(ALL) ALL' >> /etc/sudoers",
    "RUN useradd dev && echo '%sudo ALL=(ALL) NOPASSWD:ALL' >> /etc/sudoers",
    "RUN echo 'dev ALL=(postgres) NOPASSWD:ALL' >> /etc/sudoers",
    "RUN mkdir -p /etc/sudoers.d && cp /etc/sudoers /tmp/old",
    GRANT.replace("dev ALL", "other ALL"),
    `# ${GRANT}`,
    `${GRANT}\nFROM alpine`,
    `${GRANT}\nRUN rm -f /etc/sudoers.d/*`,
    `${GRANT}\nRUN SUDO_FORCE_REMOVE=yes apt-get purge -y sudo`,
  ])("is not in %j", (lines) => {
    expect(rightsWith(lines)).toEqual([]);
  });

  it("is placed at its line, and is known for a user's number", () => {
    expect(
      sourcesOf(sandboxWith(`RUN useradd -u 1000 dev\n${GRANT}`, { remoteUser: "1000" }), "root"),
    ).toEqual([".devcontainer/Dockerfile:3 through passwordless sudo in the Dockerfile"]);
    expect(rightsWith(`RUN useradd -u 1000 dev\n${GRANT}`, { remoteUser: "1001" })).toEqual([]);
  });

  it("goes only as far as a rule for one command, or is in doubt", () => {
    expect(rightsWith(FIREWALL, { postStartCommand: "sudo /bin/fw.sh" })).toEqual([
      "unresolved:sudo:/bin/fw.sh",
    ]);
    expect(rightsWith("COPY absent /etc/sudoers.d/a")).toEqual([
      "unresolved:sudo:/etc/sudoers.d/a",
    ]);
  });

  it("comes with the official images and common-utils", () => {
    const vscode = { remoteUser: "vscode" };
    expect(rightsWith(OFFICIAL, vscode)).toEqual(["root"]);
    expect(rightsWith(`${OFFICIAL}\nRUN rm /etc/sudoers.d/vscode`, vscode)).toEqual([]);
    expect(rightsWith("", { features: { [UTILS]: {} } })).toEqual(["root"]);
    expect(rightsWith("", { features: { [UTILS]: { username: "none" } } })).toEqual([]);
  });

  it("is defeated by no-new-privileges", () => {
    expect(
      rightsWith(GRANT, { securityOpt: ["no-new-privileges"], postStartCommand: "sudo a" }),
    ).toEqual([]);
  });
});
