import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { composeFormat } from "../../src/native/compose/index.js";
import { DiskTree } from "../../src/source/disk.js";
import { auditIn } from "../support/auditing.js";
import { repositoryWith } from "../support/container-files.js";

const APP = "services:\n  app:\n    image: a\n";
const LARGE = `# ${"x".repeat(1024 * 1024)}\n`;

function read(name: string, text: string) {
  const root = repositoryWith({ [name]: text });
  return composeFormat.read(join(root, name), { tree: new DiskTree(root), root });
}

describe("a compose file of any name", () => {
  it.each([
    ["stack.yml", APP],
    ["stack.json", JSON.stringify({ services: { app: { image: "a" } } }, null, "\t")],
    ["flow.yml", "{ services: { app: { build: . } } }"],
    ["indented.yml", APP.replace(/^/gm, "  ")],
    ["escaped.yml", APP.replace("services", '"servic\\x65s"')],
    ["values.yaml", `${APP}    privileged: true\n`],
    ["typo.yml", `${APP}    privileged: true\nvolume: {}\n`],
    ["newer.yml", `${APP}    volumes: ["/:/h"]\n    novel: true\n`],
  ])("is read as %s", (name, text) => {
    expect(read(name, text)?.sandboxes.map((each) => each.name)).toEqual(["app"]);
  });

  it.each([
    [".gitlab-ci.yml", "services:\n  - name: docker:dind\ninclude: [a.yml]\n"],
    ["ci.yml", "on: push\njobs:\n  t:\n    services:\n      db: { image: a }\n"],
    [".woodpecker.yml", `${APP}    privileged: true\nsteps: []\n`],
    ["values.yaml", APP],
    ["prod.yaml", "services:\n  api:\n    image: { repository: a, tag: b }\n"],
    ["stage.yaml", `replicaCount: 2\n${APP}`],
    ["apps.yaml", `${APP}    replicas: 2\n    port: 80\n`],
    ["services.yaml", "services:\n  app.mailer:\n    class: Mailer\n"],
    [
      "tagged.yaml",
      "services:\n  App\\A:\n    arguments:\n      environment: !tagged_iterator a\n",
    ],
    ["render.yaml", "services:\n  - type: web\n    image: { url: a }\n"],
    ["serverless-stack.yml", "services:\n  api:\n    path: api\n"],
    ["route.yaml", "{{- if .Values.a }}\nkind: Route\nspec:\n  services:\n    a: { image: b }\n"],
    ["tsconfig.json", '{ "include": ["src"] }'],
    ["disks.yml", "volumes: { a: {} }"],
    ["large.yml", `${LARGE}paths:\n  services:\n    image: a\n`],
  ])("is not %s", (name, text) => {
    expect(read(name, text)).toBeUndefined();
  });

  it.each([
    ["a stray bracket", `${APP}    ports: [80\n`],
    ["a lost indentation", `${APP}privileged: true\n    tty: true\n`],
    ["cut JSON", '{ "x-a": {}, "services": { "app": { "image": "a", '],
    ["a hidden line", "name: a # b\u2028services: { app: { privileged: true } }\n"],
    ["too much text", LARGE + APP],
  ])("is no pass with %s", (_, text) => {
    expect(read("stack.yml", text)?.problems).not.toHaveLength(0);
  });

  it("needs no ending when it is named, unlike a page that quotes one", async () => {
    const root = repositoryWith({
      Stack: `${APP}    pid: host\n`,
      "a.md": `Run:\n\`\`\`\n${APP}\`\`\`\n`,
    });
    expect((await auditIn(root, "Stack", "a.md")).found).toEqual(["error audit-host-namespace"]);
  });
});
