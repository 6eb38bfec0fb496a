import { generateKeyPairSync, X509Certificate } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { rootCertificates } from "node:tls";
import { expect, it } from "vitest";
import { folderWith } from "../../test/support/files.js";
import { withRoots } from "./ca-file.js";

const [FIRST = "", SECOND = ""] = rootCertificates.map((pem) => String(new X509Certificate(pem)));
const { privateKey } = generateKeyPairSync("ed25519");
const KEY = String(privateKey.export({ type: "pkcs8", format: "pem" }));

async function rootsIn(content: string | Buffer) {
  const cwd = folderWith({});
  writeFileSync(join(cwd, "ca.crt"), content);
  return (await withRoots({ machine: { env: {} }, caFile: "ca.crt", cwd })).roots;
}

it.each<[string, string | Buffer]>([
  ["a BOM and CRLF", `\ufeff${FIRST}${SECOND}`.replaceAll("\n", "\r\n")],
  ["UTF-16", Buffer.from(`\ufeff${FIRST}${SECOND}`, "utf16le")],
  ["remarks in Latin-1", Buffer.from(`# Société\n${FIRST}\nsubject=x\n${SECOND}`, "latin1")],
  ["indented lines", `${FIRST}${SECOND}`.replaceAll("\n", "\n    ")],
  ["no line between them, and a repeat", FIRST.trim() + SECOND + FIRST],
  ["a private key, which is left behind", FIRST + KEY + SECOND],
])("reads certificates with %s", async (_, content) => {
  expect(await rootsIn(content)).toEqual([FIRST, SECOND]);
});

it("reads DER", async () => {
  expect(await rootsIn(new X509Certificate(FIRST).raw)).toEqual([FIRST]);
});

it.each([
  ["holds no certificate", ""],
  ["holds no certificate", KEY],
  ["has a damaged certificate at line 3", `\n\n${FIRST.slice(0, 200)}`],
  ["has a damaged certificate at line 1", FIRST.replace(/\n.*/, "") + SECOND],
  ["is larger than 4 MiB", FIRST.padEnd(2 ** 22 + 1)],
])("refuses a file that %s", async (cause, content) => {
  await expect(rootsIn(content)).rejects.toThrow(`--ca-file ca.crt ${cause}`);
});

it("takes SANDPACT_CA_FILE, unless that is empty or the option is given", async () => {
  const cwd = folderWith({ "a.pem": FIRST, "b.pem": SECOND });
  const given = async (SANDPACT_CA_FILE: string, caFile?: string) =>
    (await withRoots({ machine: { env: { SANDPACT_CA_FILE } }, caFile, cwd })).roots;
  expect(await given("a.pem")).toEqual([FIRST]);
  expect(await given("a.pem", "b.pem")).toEqual([SECOND]);
  expect(await given("")).toBeUndefined();
  await expect(given(".")).rejects.toThrow("SANDPACT_CA_FILE . cannot be read: it is a folder");
  await expect(given(KEY)).rejects.toThrow(/^SANDPACT_CA_FILE takes the path of a file of \w+$/);
});
