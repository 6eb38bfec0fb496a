import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import {
  type CodeAction,
  type Diagnostic,
  FileChangeType,
  type TextDocumentEdit,
  type TextEdit,
} from "vscode-languageserver";
import { TextDocument } from "vscode-languageserver-textdocument";
import type { ValidateReport } from "../src/generated/types.js";
import { OpenFiles } from "../src/lsp/open-files.js";
import { locatorFor, selectTemplate } from "../src/project/select.js";
import { contextOf } from "../src/registry/image.js";
import { reportOf, sandpact } from "./support/cli.js";
import {
  egressTo,
  folderWith,
  gatedFiles,
  gateFile,
  templateFiles,
  writeFiles,
} from "./support/files.js";
import { editorIn } from "./support/lsp.js";

const [APP, GATE, CONFIG] = [
  "templates/app/template.yaml",
  "templates/app/trust-gate-v1.md",
  "sandpact.yaml",
];
const [DOCKERFILE, SCRIPT] = ["templates/app/Dockerfile", "templates/app/start.sh"];
const BUILD = "FROM scratch\n";
const HOST = "api.example.com";
const TOKEN = `ghp_${"a1B2c3D4e5F6".repeat(3)}`;
const PRIVILEGED = "services:\n  app:\n    image: debian\n    privileged: true\n";

const reaching = (...hosts: string[]) =>
  String(templateFiles("app", { trustEnvelope: egressTo(...hosts) })[APP]);
const gateText = (hosts: string[], header = {}) =>
  String(
    gateFile(
      "app",
      hosts.map((host) => `egress:${host}`),
      { header },
    )[GATE],
  );
const project = (files = {}) =>
  folderWith({ ".git/HEAD": "", ...gatedFiles("app", [HOST]), ...files });
const rulesOf = (diagnostics: Diagnostic[]) => diagnostics.map(({ code }) => code);

function applied(document: TextDocument, action?: CodeAction): string {
  const [change] = (action?.edit?.documentChanges ?? []) as TextDocumentEdit[];
  expect(change?.textDocument).toEqual({ uri: document.uri, version: document.version });
  return TextDocument.applyEdits(document, change?.edits as TextEdit[]);
}

describe("sandpact lsp", () => {
  test("gives for unsaved and new files what the commands give once they are saved", async () => {
    const root = project();
    const unsaved = {
      [APP]: reaching(HOST, "other.example.com"),
      [GATE]: gateText([HOST, "unused.example.com"]),
      [CONFIG]: "policy:\n  grants: [egress:api.example.com]\n",
      "templates/new/template.yaml": "id: new\nextends: app\nversion: one\n",
      "deploy/compose.yaml": PRIVILEGED,
      ".devcontainer/devcontainer.json": '{ "image": "debian", "privileged": true }',
      ".claude/settings.json": '{ "sandbox": { "enabled": false } }',
    };
    const listing = () => readdirSync(root, { recursive: true });
    const before = listing();
    const editor = await editorIn(root);
    for (const [name, text] of Object.entries(unsaved)) await editor.type(name, text);
    await editor.diagnostics(APP);
    expect(listing()).toEqual(before);

    writeFiles(root, unsaved);
    const reports = ["validate", "audit"].map((name) => reportOf<ValidateReport>(root, [name]));
    const findings = (await Promise.all(reports)).flatMap(({ report }) => report.findings);
    for (const name of Object.keys(unsaved)) {
      const expected = findings
        .filter(({ file }) => file === name)
        .map((finding) => ({
          code: finding.rule,
          severity: finding.severity === "error" ? 1 : 2,
          message: `${finding.message}\n${finding.help}`,
          range: { start: { line: finding.line - 1, character: finding.column - 1 } },
          relatedInformation: finding.related.map(({ file, message }) => ({
            message,
            location: { uri: editor.uriOf(file) },
          })),
        }));
      expect(expected.length > 0, name).toBe(name !== CONFIG);
      expect(await editor.diagnostics(name), name).toMatchObject(expected);
    }
  });

  test("follows an unsaved parent, gate and config, and forgets each when it is closed", async () => {
    const child = "templates/child/template.yaml";
    const editor = await editorIn(
      project({
        ...templateFiles("child", { extends: "app", trustEnvelope: egressTo(HOST) }),
        ...gateFile("child", [`egress:${HOST}`]),
      }),
    );
    await editor.type(child);
    const causes = [
      [APP, "id: [", "extends"],
      ["templates/child/trust-gate-v2.md", gateText([]).replace("app", "child"), "gate-unapproved"],
      [CONFIG, "policy:\n  grants: []\n", "policy"],
    ] as const;
    for (const [name, text, rule] of causes) {
      await editor.type(name, text);
      expect(rulesOf(await editor.diagnostics(child)).join()).toContain(rule);
      await editor.close(name);
      expect(await editor.diagnostics(name)).toEqual([]);
      expect(await editor.diagnostics(child)).toEqual([]);
    }
  });

  test("marks the right text after a BOM, non-ASCII text and CRLF, until it is mended", async () => {
    const editor = await editorIn(folderWith());
    const name = "é 😀/.devcontainer/devcontainer.json";
    for (const gap of [" ", "\r\n"]) {
      await editor.type(
        name,
        `\ufeff{${gap}"name": "é😀", "capAdd": ["SYS_ADMIN"], "image": "a" }`,
      );
      const marked = (await editor.diagnostics(name)).map(({ range }) =>
        editor.documentOf(name).getText(range),
      );
      expect(marked).toContain('"SYS_ADMIN"');
    }
    await editor.type(name, '{ "image": "a" }');
    expect(await editor.diagnostics(name)).not.toContainEqual(
      expect.objectContaining({ message: expect.stringContaining("SYS_ADMIN") }),
    );
  });

  test("shows an invalid config there, and in the files that it leaves unchecked", async () => {
    const editor = await editorIn(project({ "compose.yaml": PRIVILEGED, "package.json": "{}" }));
    for (const name of [APP, "compose.yaml", "package.json"]) await editor.type(name);
    await editor.type(CONFIG, "polcy: {}\n");
    expect(rulesOf(await editor.diagnostics(CONFIG))).toEqual(["config"]);
    expect(await editor.diagnostics("package.json")).toEqual([]);
    for (const name of [APP, "compose.yaml"]) {
      expect(await editor.diagnostics(name)).toMatchObject([
        {
          severity: 1,
          message: expect.stringContaining("not checked: sandpact.yaml is not a valid config"),
          relatedInformation: [{ location: { uri: editor.uriOf(CONFIG) } }],
        },
      ]);
    }
    expect(await editor.hover(CONFIG, "polcy")).toContain("`config`");
    expect(await editor.hover(APP, HOST)).toBeUndefined();
  });

  test("takes a config with no templates, and leaves other tools' files alone", async () => {
    const editor = await editorIn(folderWith());
    const files = {
      [CONFIG]: "rules: {}\n",
      "lambda/template.yaml": "Resources: {}\n",
      "a.md": "",
    };
    for (const [name, text] of Object.entries(files)) await editor.type(name, text);
    await editor.notify("textDocument/didOpen", {
      textDocument: { uri: "untitled:1", version: 1, text: "a: [" },
    });
    for (const name of Object.keys(files)) expect(await editor.diagnostics(name)).toEqual([]);
  });

  test("shows the error of a gate that is not open, and sees it change on disk", async () => {
    const root = project({
      [GATE]: gateText([HOST], { date: "2020-01-01", expires: "2020-02-02" }),
    });
    const editor = await editorIn(root);
    await editor.type(APP);
    expect(rulesOf(await editor.diagnostics(APP))).toEqual(["gate-expired"]);
    expect(await editor.hover(APP, HOST)).toMatch(/not approved: .* expired on `2020-02-02`/);
    rmSync(join(root, GATE));
    await editor.saw(GATE, FileChangeType.Deleted);
    expect(rulesOf(await editor.diagnostics(APP))).toEqual(["gate-unapproved"]);
  });

  test("shows what a dev container outside the template's folder has against it", async () => {
    const dev = { runtime: "devcontainer", devcontainerJson: "../../dev.json" };
    const root = project({ ...templateFiles("dev", dev), "dev.json": '{ "image": "debian" }' });
    for (const name of ["templates/dev/template.yaml", "dev.json"]) {
      const editor = await editorIn(root);
      await editor.type(name);
      expect(rulesOf(await editor.diagnostics(name)), name).toContain("devcontainer-drift");
    }
  });

  test("follows a file that no check read, once another names it", async () => {
    const editor = await editorIn(project());
    await editor.type("base.txt", "services: { app: { image: debian } }");
    expect(await editor.diagnostics("base.txt")).toEqual([]);
    await editor.type("compose.yaml", "include: [base.txt]");
    expect(rulesOf(await editor.diagnostics("base.txt"))).not.toContain("audit-privileged");
    await editor.type("base.txt", PRIVILEGED);
    expect(rulesOf(await editor.diagnostics("base.txt"))).toContain("audit-privileged");
  });

  test("shows a fault that is reported in another template, and a stray template", async () => {
    const stray = "templates/template.yaml";
    const editor = await editorIn(project(templateFiles("zed", { extends: "app" })));
    await editor.type(APP, `${reaching(HOST)}extends: zed\n`);
    await editor.type("templates/zed/template.yaml");
    await editor.type(stray, reaching(HOST));
    expect(rulesOf(await editor.diagnostics("templates/zed/template.yaml"))).toEqual([
      "extends-invalid",
    ]);
    expect(rulesOf(await editor.diagnostics(stray))).toEqual(["template-file"]);
  });

  test("shows a waiver that nothing needs, and not one that a closed template needs", async () => {
    const root = project(templateFiles("bare"));
    rmSync(join(root, "templates/bare/README.md"));
    const waivers = [APP, "templates/bare/template.yaml"].map((file) => ({
      rule: "readme-missing",
      file,
      reason: "It is on trial.",
    }));
    const editor = await editorIn(root);
    await editor.type(CONFIG, JSON.stringify({ waivers }));
    expect(await editor.diagnostics(CONFIG)).toMatchObject([
      { code: "waiver-unused", message: expect.stringContaining(APP) },
    ]);
  });

  /** A template whose gate approves the files that its image is built from. */
  async function built() {
    const template = { runtime: "docker", baseImage: { dockerfile: "Dockerfile" } };
    const root = project({
      [CONFIG]: "gates: { images: true }",
      ...templateFiles("app", { ...template, trustEnvelope: egressTo(HOST) }),
      [DOCKERFILE]: `\ufeff${BUILD}`,
      [SCRIPT]: "true\n",
    });
    const { digest: image } = Object(
      contextOf(selectTemplate(locatorFor({ cwd: root }), "app").template),
    );
    writeFiles(root, { [GATE]: gateText([HOST], { runtime: "docker", image }) });
    const editor = await editorIn(root);
    await editor.type(APP);
    expect(await editor.diagnostics(APP)).toEqual([]);
    return { root, editor };
  }

  test("sees any file of an image change on disk, and then claims no approval", async () => {
    const { root, editor } = await built();
    expect(await editor.hover(APP, HOST)).toContain("is approved");
    writeFiles(root, { [SCRIPT]: "false\n" });
    expect(await editor.hover(APP, HOST)).toMatch(/not approved: .* the template's image/);
    await editor.saw(SCRIPT, FileChangeType.Changed);
    expect(rulesOf(await editor.diagnostics(APP))).toEqual(["gate-image"]);
  });

  test("judges a file that is not edited by its bytes, and not as the editor shows it", async () => {
    const { root, editor } = await built();
    await editor.type(DOCKERFILE, BUILD);
    expect(await editor.diagnostics(APP)).toEqual([]);
    const text = `# é\n${reaching(HOST)}`;
    writeFiles(root, { [APP]: Buffer.from(text, "latin1") });
    await editor.type(APP, text);
    expect(rulesOf(await editor.diagnostics(APP))).toContain("parse-error");
  });

  test("reads for a template only what bears on it, and heeds no other change", async () => {
    const root = project({ ...templateFiles("child", { extends: "app" }), "dist/a.json": "{}" });
    const file = { uri: "", path: join(root, APP), version: 1, text: reaching("new.test") };
    const files = new OpenFiles(root, [file]);
    await files.verdictOn(file);
    const heeds = (isEdit: boolean) => (name: string) =>
      files.footprint.holds(join(root, name), isEdit);
    const edited = [GATE, "templates/child/template.yaml", "dist/a.json"];
    expect(edited.filter(heeds(true))).toEqual([GATE]);
    const made = [CONFIG, "templates/app/trust-gate-v2.md", "dist/b.json", ".git/index.lock"];
    expect(made.filter(heeds(false))).toEqual(made.slice(0, 2));
  });

  test("finds the config above a workspace that is opened through a link", async () => {
    const root = project({ [CONFIG]: "policy: { grants: [] }" });
    const link = join(folderWith(), "sandboxes");
    symlinkSync(join(root, "templates"), link);
    const editor = await editorIn(link);
    await editor.type("app/template.yaml");
    expect(rulesOf(await editor.diagnostics("app/template.yaml"))).toEqual(["policy-grant"]);
  });

  test.each([
    ["policy: { grants: [] }", "cannot be approved: the policy forbids it"],
    ["gates: { signers: keys, scope: acme }", "is not valid"],
    ["extends: { git: file:///absent, ref: v1 }", undefined],
  ])("claims no approval once the config on disk has %s", async (config, said) => {
    const root = project({ [CONFIG]: "{}", keys: "" });
    const editor = await editorIn(root);
    await editor.type(APP);
    expect(await editor.hover(APP, HOST)).toContain("is approved");
    writeFiles(root, { [CONFIG]: config });
    expect(await editor.hover(APP, HOST)).toEqual(said && expect.stringContaining(said));
  });

  test("sees unsaved text through a link", async () => {
    const root = project({ "real.yaml": "services: {}\n" });
    symlinkSync("real.yaml", join(root, "compose.yaml"));
    const editor = await editorIn(root);
    await editor.type("compose.yaml", PRIVILEGED);
    expect(await editor.diagnostics("compose.yaml")).toContainEqual(
      expect.objectContaining({ message: expect.stringContaining("privileged") }),
    );
  });

  test("offers the edit that --fix makes, in a file that is not on disk yet", async () => {
    const root = project();
    rmSync(join(root, APP));
    const text = `\ufeff# é😀\n${reaching(HOST, HOST)}`.replaceAll("\n", "\r\n");
    const editor = await editorIn(root);
    await editor.type(APP, text);
    expect(await editor.fixes(APP, "version")).toEqual([]);
    const [fix] = await editor.fixes(APP, HOST);
    writeFiles(root, { [APP]: text });
    await sandpact(root, ["validate", "--fix"]);
    const fixed = readFileSync(join(root, APP), "utf8");
    expect(fixed).not.toBe(text);
    expect(applied(editor.documentOf(APP), fix)).toBe(fixed);
  });

  test("offers no edit that --fix refuses", async () => {
    const editor = await editorIn(project());
    await editor.type(APP, reaching("localhost"));
    const fixes = await editor.fixes(APP, "localhost");
    expect(fixes).toMatchObject([{ disabled: { reason: expect.stringContaining("widen") } }]);
    expect(fixes[0]?.edit).toBeUndefined();
  });

  test("hovers with a rule's reason and a grant's approval", async () => {
    const editor = await editorIn(project());
    await editor.type(APP, reaching(HOST, "other.example.com"));
    expect(await editor.hover(APP, HOST)).toBe(
      "`egress:api.example.com` is approved in `trust-gate-v1.md` by `@test/security` on `2026-01-01`.",
    );
    const refused = await editor.hover(APP, "other.example");
    expect(refused).toContain("CODEOWNERS");
    expect(refused).toContain("`egress:other.example.com` is not approved");
    expect(await editor.hover(APP, "version")).toBeUndefined();
  });

  test("keeps users' text as text, and shows no secret", async () => {
    const markup = "![x](https://a.test/x) <b>`";
    const check = {
      id: "mine",
      message: `${markup} ${TOKEN}`,
      schema: { properties: { description: { const: "" } } },
    };
    const editor = await editorIn(project({ [CONFIG]: JSON.stringify({ checks: [check] }) }));
    await editor.type(GATE, gateText([HOST], { approvedBy: `${markup} ${TOKEN}` }));
    await editor.type(APP);
    const hovers = [await editor.hover(APP, HOST), await editor.hover(APP, "The app template")];
    for (const hover of hovers) expect(hover).toContain(`\`\` ${markup} `);
    await editor.type(APP, `${reaching(HOST)}${TOKEN}: ${TOKEN}\n`);
    const shown = [hovers, await editor.diagnostics(APP), await editor.hover(APP, TOKEN)];
    expect(JSON.stringify(shown)).not.toContain(TOKEN.slice(8));
  });

  test("exits when it is told to", async () => {
    const { connection, exited } = await editorIn(folderWith(), []);
    await connection.sendRequest("shutdown");
    await connection.sendNotification("exit");
    expect(await exited).toBe(0);
  });

  test("exits when its client's process is gone", async () => {
    const client = spawn(process.execPath, ["-e", ""]);
    await once(client, "exit");
    const { exited } = await editorIn(folderWith(), [`--clientProcessId=${client.pid}`]);
    expect(await exited).toBe(1);
  });
});
