import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { BIN, execute } from "../support/cli.js";
import { folderWith, writeFiles } from "../support/files.js";
import { describeUnless } from "../support/needs.js";
import { networkLack, startNetwork } from "../support/network.js";
import { allowing, configFile, PolicyRepository } from "../support/policy-repository.js";
import { gitIn } from "../support/pull-request.js";
import { SSHD_LACK, startSshd } from "../support/sshd.js";

const TOKEN = "hunter2";
const POLICY = configFile(allowing("a.test"));
const productOf = (git: string) => folderWith(configFile({ extends: { git, ref: "v1" } }));
const copiedIn = (root: string, name: string) =>
  readFileSync(join(root, "sandpact.shared", name), "utf8");

describeUnless(networkLack(), "update over https", () => {
  it("logs in as the user's git does, and keeps the credential to itself", async () => {
    const network = await startNetwork();
    onTestFinished(() => network.stop());
    writeFiles(network.gitFolder, { login: `bot:${TOKEN}` });
    gitIn(network.gitFolder, "clone", "--bare", new PolicyRepository(POLICY).root, "policy.git");
    const cwd = productOf("https://git.test/policy.git");
    const updateWith = (settings: string) => {
      const HOME = folderWith({ ".gitconfig": settings });
      const git = { GIT_SSL_CAINFO: network.certificate, GIT_TERMINAL_PROMPT: "0" };
      const env = { PATH: process.env.PATH, HOME, ...git };
      return network.run([process.execPath, BIN, "update"], { cwd, env });
    };
    const rewrite = (to: string) => `[url "${to}"]\ninsteadOf = https://git.test/\n`;

    const anonymous = await updateWith(rewrite(`https://${TOKEN}@git.test/`));
    expect(anonymous).toMatchObject({ code: 2, stderr: expect.stringContaining("cannot fetch") });
    const plain = await updateWith(rewrite("http://git.test/"));
    expect(plain.stderr).toContain("transport 'http' not allowed");
    const helper = `!f() { echo username=bot; echo password=${TOKEN}; }; f`;
    const helped = await updateWith(`[credential]\nhelper = "${helper}"\n`);
    expect(helped.code).toBe(0);
    expect(copiedIn(cwd, "sandpact.yaml")).toBe(POLICY["sandpact.yaml"]);
    expect(JSON.stringify([anonymous, helped, copiedIn(cwd, "lock.json")])).not.toContain(TOKEN);
  });
});

describeUnless(SSHD_LACK, "update over ssh", () => {
  it("takes both forms of an address", async () => {
    const server = await startSshd();
    onTestFinished(() => server.stop());
    const { SANDPACT_SSH_PORT: port, SANDPACT_SSH_USER: user } = server.env;
    const { root } = new PolicyRepository(POLICY);
    await execute("chown", ["-R", process.getuid?.() === 0 ? "65531" : user, root]);
    const ssh = [
      `ssh -F none -o BatchMode=yes -o IdentityAgent=none -p ${port}`,
      `-i ${server.env.SANDPACT_SSH_IDENTITY_FILE}`,
      `-o UserKnownHostsFile=${server.env.SANDPACT_SSH_KNOWN_HOSTS_FILE}`,
    ];
    const env = { PATH: process.env.PATH, GIT_SSH_COMMAND: ssh.join(" ") };
    for (const git of [`ssh://${user}@127.0.0.1:${port}${root}`, `${user}@127.0.0.1:${root}`]) {
      const cwd = productOf(git);
      expect(await execute(process.execPath, [BIN, "update"], { cwd, env })).toMatchObject({
        code: 0,
      });
      expect(copiedIn(cwd, "sandpact.yaml")).toBe(POLICY["sandpact.yaml"]);
    }
  });
});
