import { expect, onTestFinished, test } from "vitest";
import { BUBBLEWRAP_LACK } from "../support/bubblewrap.js";
import { hostRepositories } from "../support/git-host.js";
import { textOf } from "../support/manual.js";
import { describeUnless } from "../support/needs.js";
import { networkLack, startNetwork } from "../support/network.js";
import { follow, followReadme, projectWithProgram, WHOLE_PATH } from "../support/readme-path.js";

test("the README's audit prints what it shows", async () => {
  expect(await followReadme(projectWithProgram(), "Audit")).toBe("audit");
});

describeUnless(BUBBLEWRAP_LACK, "the README", () => {
  test("leads from an empty repository to an applied patch", async () => {
    expect(await followReadme(projectWithProgram(), WHOLE_PATH.heading)).toBe(WHOLE_PATH.commands);
  });
});

describeUnless(BUBBLEWRAP_LACK ?? networkLack(), "the section on brokering", () => {
  test("clones one repository with a token that the sandbox cannot read", async () => {
    const network = await startNetwork();
    onTestFinished(network.stop);
    const variables = { GIT_TOKEN: "your-real-token", SANDPACT_CA_FILE: network.certificate };
    hostRepositories(network, variables.GIT_TOKEN);
    const project = projectWithProgram();
    const sections = textOf("docs/network.md").replaceAll("git.example", "git.test").split("\n## ");
    const section = sections.find((each) => each.startsWith("Brokered")) ?? "";
    expect(await follow(project, section, { via: network.onNear(project), variables })).toBe(
      "new gate run run run",
    );
  }, 120_000);
});
