import { join, posix } from "node:path";
import { yamlText } from "../../registry/gate-draft.js";
import type { Project } from "../../registry/project.js";
import { upToGitTop } from "../../source/ancestors.js";
import { labelOf } from "../../source/tree.js";
import { checksIn, WORKFLOWS } from "./existing-workflows.js";
import type { Writer } from "./writer.js";

const LOCK_FILE = "package-lock.json";
const PIN = '"node_modules/sandpact"';
const OTHER_LOCK_FILES = ["pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb"];

/** Writes the GitHub workflow, and says what it still needs. */
export function addWorkflow(writer: Writer, { tree, config }: Project, top: string): void {
  const fromTop = (folder: string) => labelOf({ cwd: top }, folder);
  const root = fromTop(config.root);
  const path = join(top, WORKFLOWS, "sandpact.yml");
  if (tree.kind(path)) {
    writer.keep(path);
    const checks = checksIn(writer.read(path).toString());
    const wanted = posix.join(checks[0]?.checkout ?? ".", root);
    if (checks.length > 0 && checks.every(({ folder }) => folder && folder !== wanted))
      writer.undone.push(
        `${labelOf(tree, path)} checks another project; add a step with \`working-directory: ${yamlText(wanted)}\`.`,
      );
    return;
  }

  const folders = tree.kind(join(top, ".git")) ? [...upToGitTop(tree, config.root)] : [top];
  const pinned = folders.find((folder) => writer.read(join(folder, LOCK_FILE)).includes(PIN));
  writer.create(path, workflowText(root, fromTop(pinned ?? top)));
  const other = OTHER_LOCK_FILES.find((name) => tree.kind(join(top, name)));
  if (!pinned && other)
    writer.undone.push(
      `The workflow needs sandpact in a ${LOCK_FILE}, and does not read ${other}; see "Without npm" in sandpact's docs/ci.md.`,
    );
  else
    writer.notes.push(
      `The workflow runs the sandpact in the base's ${LOCK_FILE}, so ${pinned ? "" : "install it with npm, and "}merge that file first.`,
    );
}

/**
 * The checkouts lie side by side, so that neither can hold a file of the other. The action comes
 * from the installed package, so that the lock file pins both.
 */
function workflowText(root: string, npmProject: string): string {
  const base = posix.join("base", npmProject);
  const plain = (path: string) => (/^[\w./-]+$/.test(path) ? path : yamlText(path));
  return `name: sandpact

on:
  pull_request:
  push:
    branches: [main, master]

permissions:
  contents: read
  # The input upload-sarif needs these too. A public repository needs only the first.
  # security-events: write
  # actions: read

jobs:
  # Add no step that runs anything of the change: it could then alter its own check.
  sandpact:
    runs-on: ubuntu-latest
    steps:
      - name: Check out the base
        uses: actions/checkout@v4
        with:
          ref: >-
            \${{ github.base_ref
            || github.event.merge_group.base_sha
            || github.ref_name == github.event.repository.default_branch && !github.event.created && github.event.before
            || github.event.repository.default_branch }}
          path: base
          persist-credentials: false
      - name: Install the sandpact that the base pins, and nothing else
        working-directory: ${plain(base)}
        run: |
          if ! grep -qs '${PIN}' ${LOCK_FILE}; then
            echo "::error::The base has no ${LOCK_FILE} that pins sandpact. Merge one first."
            exit 2
          fi
          echo '{ "dependencies": { "sandpact": "*" } }' > package.json
          npm ci
      - name: Check out the change
        uses: actions/checkout@v4
        with:
          path: change
          fetch-depth: 0
          persist-credentials: false
      - uses: ${plain(`./${base}/node_modules/sandpact`)}
        with:
          working-directory: ${plain(posix.join("change", root))}
`;
}
