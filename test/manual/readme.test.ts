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

describeUnless(BUBBLEWRAP_LACK ?? networkLack(), "the page on brokering", () => {
  test("leads from a readable token to one repository", async () => {
    const network = await startNetwork();
    onTestFinished(network.stop);
    const variables = { GIT_TOKEN: "your-real-token", SANDPACT_CA_FILE: network.certificate };
    hostRepositories(network, variables.GIT_TOKEN);
    const project = projectWithProgram();
    const page = textOf("docs/brokering.md").replaceAll("git.example", "git.test");
    expect(await follow(project, page, { via: network.onNear(project), variables })).toBe(
      "new gate run run run run run boot",
    );
  }, 120_000);
});
