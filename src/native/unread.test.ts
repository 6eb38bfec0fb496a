import { join } from "node:path";
import { expect, test } from "vitest";
import { type Files, folderWith } from "../../test/support/files.js";
import { DiskTree } from "../source/disk.js";
import { findUnread, unreadNote } from "./unread.js";

function unreadIn(files: Files) {
  const folder = folderWith(files);
  return findUnread(new DiskTree(folder), [folder]);
}

const HELD: [file: string, text: string, holds: string][] = [
  ["a.ts", "const box = await Sandbox.create({});", "Sandbox.create"],
  ["b.py", "box = await AsyncSandbox.create()", "Sandbox.create"],
  ["c.py", "box = modal.Sandbox.create(app=app)", "Sandbox.create"],
  ["d.py", "from e2b import Sandbox\nwith Sandbox() as box: pass", "E2B's Sandbox()"],
  ["e.mjs", "const daytona = new Daytona();\nawait daytona.create();", "Daytona's create"],
  ["f.py", 'subprocess.run(["docker",\n  "run", image])', "docker run"],
  ["g.js", 'spawn("bwrap", ["--unshare-all"]);', "bwrap"],
  ["h.js", "execSync(`podman run --rm a`);", "podman run"],
  ["i.py", "import docker\nclient.containers.run(image)", "Docker's containers.run"],
  ["run.sh", "exec docker \\\r\n  run --rm a\r\n", "docker run"],
  ["both.sh", "echo starting && docker container run a", "docker run"],
  ["bin/jail", '#!/bin/sh\nexec bwrap "$@"', "bwrap"],
  ["Makefile", "up:\n\t$(DOCKER) run a", "docker run"],
  ["package.json", '{"scripts": {"a": "docker run a"}}', "docker run"],
  [".github/workflows/ci.yml", "steps:\n  - run: podman run a", "podman run"],
  [".sbxenv.yaml", "agent: claude", "a Docker Sandboxes environment"],
  ["sbxenv.yaml", "agent: claude", "a Docker Sandboxes environment"],
  ["kit/spec.yaml", 'schemaVersion: "2"\nkind: mixin', "a Docker Sandboxes kit"],
  ["policy.yaml", "version: 1\nnetwork_policies: {}", "an OpenShell policy"],
];

test("names each file with what it holds", () => {
  const unread = unreadIn(Object.fromEntries(HELD.map(([file, text]) => [file, text])));
  expect(Object.fromEntries(unread.files.map(({ file, holds }) => [file, holds]))).toEqual(
    Object.fromEntries(HELD.map(([file, , holds]) => [file, [holds]])),
  );
  expect(unreadNote(unread)).toEqual([expect.stringMatching(/ and 14 more\. The JSON/)]);
});

test("gives the line of the first sign that is no comment", () => {
  const { files } = unreadIn({ "a.sh": "# docker run a\n\nbwrap --a\ndocker run a\n" });
  expect(files).toEqual([{ file: "a.sh", line: 3, holds: ["bwrap", "docker run"] }]);
});

test("passes over prose, comments, ignored files and other people's code", () => {
  const unread = unreadIn({
    [join(".git", "HEAD")]: "ref: refs/heads/main\n",
    ".gitignore": "out\n",
    "out/a.sh": "docker run a",
    "README.md": "docker run a",
    README: "docker run a",
    "vendor/a.js": "Sandbox.create()",
    "a.ts": '// Sandbox.create()\nthrow new Error("try docker run a");\nsinon.sandbox.create();',
    "a.sh": 'echo "Start it with docker run a"\napt-get install bwrap\ndocker build .',
  });
  expect([unread.files, unreadNote(unread)]).toEqual([[], []]);
});

test("says when its limits left files out", () => {
  expect(unreadNote({ files: [], unsearched: 3 })).toEqual([expect.stringMatching(/3 files/)]);
});
