import fc from "fast-check";
import { expect, it } from "vitest";
import { applyPatch, pathsIn } from "../../../src/workspace/runs/patch.js";
import { BUBBLEWRAP_LACK } from "../../support/bubblewrap.js";
import { describeUnless } from "../../support/needs.js";
import {
  AWKWARD_TREE,
  FINGERPRINT,
  repositoryWith,
  roundTrip,
  sh,
} from "../../support/workspace.js";

async function expectReproduced(edits: string) {
  const top = repositoryWith(AWKWARD_TREE);
  const { patch, stdout } = await roundTrip(top, `${edits}\n${FINGERPRINT}`);
  if (patch) expect(await applyPatch(top, patch, await pathsIn(top, patch))).toBeUndefined();
  expect(sh(top, FINGERPRINT)).toBe(stdout);
}

describeUnless(BUBBLEWRAP_LACK, "random edits", () => {
  const name = fc.constantFrom("crlf", "link", "folder", "folder/file", "café", "a b", "ü/ß", "-n");
  const bytes = fc
    .array(fc.oneof(fc.constantFrom(10, 13, 32, 97), fc.nat(255)), { maxLength: 30 })
    .map((codes) => codes.map((code) => `\\${code.toString(8)}`).join(""));
  const edit = fc
    .tuple(name, name, bytes)
    .chain(([a, b, content]) =>
      fc.constantFrom(
        `mkdir -p "$(dirname './${a}')"; printf '${content}' >'./${a}'`,
        `printf '${content}' >>'./${a}'`,
        `rm -r './${a}'`,
        `mv './${a}' './${b}'`,
        `ln -sf './${b}' './${a}'`,
        `chmod u+x './${a}'`,
        "git add -A; git commit -qm step",
      ),
    );

  it("are reproduced by the patch", async () => {
    const property = fc.asyncProperty(fc.array(edit, { minLength: 4, maxLength: 12 }), (edits) =>
      expectReproduced(edits.map((line) => `(${line}) >/dev/null || true`).join("\n")),
    );
    await fc.assert(property, { seed: 7, numRuns: 15, endOnFailure: true });
  });
});
