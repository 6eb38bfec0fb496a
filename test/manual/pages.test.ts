import { existsSync } from "node:fs";
import { join, posix } from "node:path";
import { expect, test } from "vitest";
import { CHECKOUT } from "../support/cli.js";
import { PAGES, textOf } from "../support/manual.js";

const proseOf = (page: string) => textOf(page).replace(/^```[\s\S]*?^```$/gm, "");

function linksIn(page: string): { file: string; anchor?: string }[] {
  return Array.from(proseOf(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g), (match) => ({
    file: match[1] ? posix.join(posix.dirname(page), match[1]) : page,
    anchor: match[2],
  }));
}

function anchorsIn(page: string): string[] {
  return Array.from(proseOf(page).matchAll(/^#+ (.*)/gm), ([, heading = ""]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );
}

test.each(PAGES)("every link in %s leads somewhere", (page) => {
  const dead = linksIn(page).filter(
    ({ file, anchor }) =>
      !existsSync(join(CHECKOUT, file)) || (anchor && !anchorsIn(file).includes(anchor)),
  );
  expect(dead).toEqual([]);
});

test("the README and the table of runtimes lead to every page", () => {
  const linked = ["README.md", "docs/runtimes.md"].flatMap(linksIn).map(({ file }) => file);
  expect(PAGES.filter((page) => !linked.includes(page))).toEqual(["README.md"]);
});
