import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { parseHostPath } from "../../src/envelope/host-path.js";
import { Invalid } from "../../src/envelope/invalid.js";
import { exposedByMount } from "../../src/envelope/sensitive-paths.js";
import { holdsSecret } from "../../src/finding/secrets.js";
import { sandpact } from "../support/cli.js";
import { folderWith, templateFiles } from "../support/files.js";

it.each([
  [
    "API_KEYS API_TOKENS APP_SECRETS DBPASS DB_PW SSHPASS SLACK_TOKENS",
    "f3a9c1d07be24a6d9c55",
    true,
  ],
  ["DBPASS smtpPw ADMIN_PASSWORDS", "changeme", true],
  ["BYPASS PW_BROWSER SORT_KEYS INPUT_TOKENS imagePullSecrets", "name1,name2", false],
  ["GPG_KEYS AUTHORIZED_KEYS", "f3a9c1d07be24a6d9c55", false],
])("%s with %s: secret is %s", (names, value, isSecret) => {
  expect(names.split(" ").filter((name) => holdsSecret(name, value) !== isSecret)).toEqual([]);
});

it("knows the folders of clusters, hypervisors, version managers and shells", () => {
  const paths = `/var/lib/rancher /run/qemu /run/vmware ~/.minikube ~/.volta ~/.sdkman ~/.rustup
    ~/.bash_completion ~/.zshrc.d ~/.vimrc ~/.local/share/mise`.split(/\s+/);
  const passes = (text: string) => {
    const path = parseHostPath(text);
    return path instanceof Invalid || !exposedByMount({ path, mode: "rw" });
  };
  expect(paths.filter(passes)).toEqual([]);
});

it.each([
  ["templates", "", true],
  ["..", "", true],
  ["absent", "", true],
  ["out/a", "", false],
  ["templates", "data", false],
])(
  "a mount that links to %s, with %j ignored: reported is %s",
  async (target, ignored, isReported) => {
    const trustEnvelope = { allowHostMounts: true, writableMounts: ["./data", "./out"] };
    const root = folderWith({
      ...templateFiles("a", { trustEnvelope }),
      ...{ "out/a/b": "", ".git/config": "", ".gitignore": ignored },
    });
    symlinkSync(target, join(root, "data"));
    const { stdout } = await sandpact(root, ["validate"]);
    expect([stdout.includes("checked"), stdout.includes('the link "data"')]).toEqual([
      true,
      isReported,
    ]);
  },
);
