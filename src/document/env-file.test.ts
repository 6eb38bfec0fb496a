import { expect, it } from "vitest";
import { type EnvDialect, parseEnvFile } from "./env-file.js";

const valuesIn = (text: string, dialect: EnvDialect) =>
  Object.fromEntries(parseEnvFile(text, dialect).variables.map(({ name, value }) => [name, value]));

it.each<[EnvDialect, string, object]>([
  ["sandpact", "# note\nexport A = a#b # note\nB=`x\ny`", { A: "a#b", B: "x\ny" }],
  ["compose", "A: a\nB\nC=\nD[0]=d #note", { A: "a", B: undefined, C: "", "D[0]": "d" }],
  ["compose", "A=`\nB=b\nC=`", { A: "`", B: "b", C: "`" }],
  ["compose", "A='a\\'\nB=b'\nC=\"\\0057\\t\\$\"", { A: "a'\nB=b", C: "/\t$$" }],
  ["docker", 'A="a # b\n B\n#C=c', { A: '"a # b', B: undefined }],
])("reads as %s does: %j", (dialect, text, values) => {
  expect(valuesIn(text, dialect)).toStrictEqual(values);
});

it.each<[EnvDialect, string, string]>([
  ["sandpact", "hush", "expected NAME=value"],
  ["compose", "hush hush", "expected NAME=value"],
  ["compose", 'B="hush', "never closed"],
  ["compose", 'B="hush" C=c', "after the closing quote"],
])("stops where %s cannot read %j, and quotes none of it", (dialect, line, why) => {
  const { variables, fault } = parseEnvFile(`A=a\n${line}\n`, dialect);
  expect(variables).toHaveLength(1);
  expect(fault?.message).toContain(why);
  expect(fault?.message).not.toContain("hush");
});
