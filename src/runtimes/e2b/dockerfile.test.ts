import { execFileSync } from "node:child_process";
import { expect, it } from "vitest";
import { needsPosix } from "../../../test/support/posix.js";
import { recipeOf } from "./dockerfile.js";

function recipe(text: string, ...paths: string[]) {
  const file = (path: string) => ({ path, bytes: Buffer.from(text), mode: 0o644 as const });
  const dockerfile = file("Dockerfile");
  return recipeOf({ dockerfile, files: [dockerfile, ...paths.map(file)] });
}
const stepsOf = (body: string) => recipe(`FROM debian\n${body}`).steps.slice(2, -2);

it.each([
  ["keeps the spaces in a command", 'RUN echo "a  b" \\\n# why\n c', "a  b c"],
  ["keeps the words of the JSON form", 'RUN ["echo", "$HOME;", "it\'s"]', "$HOME; it's"],
  ["gives an ARG to a command", 'ARG A="1 2"\nRUN printenv A', "1 2"],
  ["leaves an ARG with no default unset", "ARG TOKEN\nRUN printenv TOKEN || echo none", "none"],
])("%s", (_, body, printed) => {
  needsPosix("sh");
  const [step, ...more] = stepsOf(body);
  const text = step?.verb === "RUN" ? step.text : "";
  const env = { PATH: process.env.PATH };
  expect(execFileSync("sh", ["-c", text], { env, encoding: "utf8" })).toBe(`${printed}\n`);
  expect(more).toEqual([]);
});

it("fills in variables, and leaves only PATH to E2B", () => {
  expect(stepsOf(`ENV A="x y" B='z'\nENV C one two\nENV PATH="/$B/bin:$PATH"`)).toEqual([
    { verb: "ENV", values: { A: "x y", B: "z" } },
    { verb: "ENV", values: { C: "one two" } },
    { verb: "ENV", values: { PATH: `/z/bin:\${PATH}` } },
  ]);
  expect(recipe(`\ufeffARG V=13\r\nFROM debian:\${V} AS only\r\n`).base).toBe("debian:13");
});

it("copies as root, from the working folder, with the mode that is asked for", () => {
  const body =
    'USER user\nWORKDIR /a\nWORKDIR b\nCOPY /x .\nCOPY --chown=user --chmod=750 ["y z", "c"]';
  expect(stepsOf(body).slice(3)).toEqual([
    { verb: "COPY", from: "x", to: "/a/b/", user: "root" },
    { verb: "COPY", from: "y z", to: "/a/b/c", user: "user", mode: 0o750 },
  ]);
});

it("starts no CMD, and says what does not reach the sandbox", () => {
  const { steps, notes } = recipe("FROM debian\nENV A=1\nEXPOSE 80\nCMD serve");
  expect(JSON.stringify(steps)).not.toContain("serve");
  expect(notes).toEqual([
    expect.stringContaining("set A in the template's env"),
    expect.stringContaining("EXPOSE and CMD"),
  ]);
});

it.each([
  ["FROM alpine", "only one stage"],
  ["RUN --mount=type=secret,id=a cat /run/secrets/a", '"--mount"'],
  ["RUN <<END\ntrue\nEND", "here-documents"],
  ['SHELL ["zsh", "-c"]', '"SHELL"'],
  ["COPY --from=alpine /a /a", '"--from"'],
  ["COPY --chmod=+x a /a", '"--chmod"'],
  ["COPY a", "a source and a target"],
  ["COPY a/../../b /b", "outside the context"],
  ["COPY {..,a}/b /b", "another pattern"],
  ["COPY * /b/", '"{..,a}/file"'],
  ["ADD https://files.test/a /a", "neither downloads"],
  ["ADD a.tar.gz /a", "nor unpacks"],
  ["USER 1000", "only a name"],
  ["ARG TARGETARCH", "does not set TARGETARCH"],
  ["WORKDIR $HOME", 'sets "HOME"'],
  [`ENV A=\${B:-c}`, "no modifier"],
  ["ENV A='$B'", "would expand"],
  ['ENV A="b', "not closed"],
  ["ENV A=b\\ c", "backslash"],
])("refuses %j, with its line", (line, reason) => {
  const attempt = () => recipe(`FROM debian\n\n${line}`, "{..,a}/file");
  expect(attempt).toThrow("at line 3: ");
  expect(attempt).toThrow(reason);
});

it.each([
  ["", "no FROM"],
  ["FROM scratch", "can pull"],
  ["FROM --platform=linux/arm64 debian", "only for linux/amd64"],
  [`FROM debian\nARG A=aa\n${"ARG A=$A$A\n".repeat(40)}`, "grow past"],
  [`FROM debian\n${"#".repeat(300_000)}`, "larger than"],
])("refuses a whole file, case %#", (text, reason) => {
  expect(() => recipe(text)).toThrow(reason);
});
