import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { BUBBLEWRAP_LACK } from "../support/bubblewrap.js";
import { folderWith } from "../support/files.js";
import { textOf } from "../support/manual.js";
import { AGENTS_BIN, AGENTS_LACK, MODEL_URLS, startModel } from "../support/model.js";
import { describeUnless } from "../support/needs.js";
import { FAR, networkLack, startNetwork } from "../support/network.js";
import { follow, projectWithProgram } from "../support/readme-path.js";

const KEY = "dummy-key-of-the-tutorial";
const [FIRST, SECOND, THIRD] = ["Fix the failing test", "Now add a README", "Say hello"];
const ANSWER = "It subtracted. Now it adds, and the test passes.";

describeUnless(BUBBLEWRAP_LACK ?? AGENTS_LACK ?? networkLack(), "the tutorial", () => {
  test("leads from an empty folder to Claude Code's patch, and to a private model", async () => {
    const network = await startNetwork();
    onTestFinished(network.stop);
    const model = await startModel(network, {
      [FIRST]: [{ run: "sed -i 's/ - / + /' sum.sh && sh test.sh" }, { say: ANSWER }],
      [SECOND]: [{ run: "echo '# Sum' >README.md" }, { say: "Added." }],
      [THIRD]: [{ say: "Hello." }],
    });
    onTestFinished(model.stop);
    const project = projectWithProgram();
    const programs = [join(project, "node_modules/.bin"), AGENTS_BIN, dirname(process.execPath)];
    const variables = {
      PATH: [...programs, "/usr/bin", "/bin"].join(":"),
      HOME: folderWith(),
      ANTHROPIC_API_KEY: KEY,
      SANDPACT_CA_FILE: network.certificate,
    };
    const page = textOf("docs/tutorial.md")
      .replace(/^sandpact new fixer .*/m, `$& --model-url ${MODEL_URLS["claude-code"]}`)
      .replaceAll("models.example", "private.test")
      .replaceAll("10.0.0.5", FAR.private)
      .replaceAll("ca.pem", network.certificate);

    expect(await follow(project, page, { via: network.onNear(project), variables })).toBe(
      "new validate run review review run review new gate run",
    );
    expect(readFileSync(join(project, "README.md"), "utf8")).toBe("# Sum\n");
    const [second] = model.asked(SECOND);
    expect(second?.headers["x-api-key"]).toBe(KEY);
    expect(second?.body).toContain(ANSWER);
    expect(model.asked(THIRD)[0]?.headers["x-api-key"]).toBe(KEY);
  }, 180_000);
});
