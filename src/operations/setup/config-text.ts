import { yamlText } from "../../registry/gate-draft.js";
import { entriesOf } from "../../registry/layout.js";
import type { Project } from "../../registry/project.js";
import { holdsOurs } from "../../registry/recognise.js";
import { labelOf, type Tree } from "../../source/tree.js";
import type { Schemas } from "./schemas.js";

const SPARE_REGISTRY = "sandboxes";

/** Web frameworks and Backstage keep a templates/ of their own, which would fail as a registry. */
export function isTaken(tree: Tree, folder: string): boolean {
  const isUsed = entriesOf(tree, folder).some(({ name }) => !/^(?:\.|readme|archive$)/i.test(name));
  return isUsed && !holdsOurs(tree, folder);
}

export function configText(
  { tree, config: { root }, registries }: Project,
  schemas: Schemas,
): string {
  const folders = registries
    .map((registry) =>
      isTaken(tree, registry) ? SPARE_REGISTRY : labelOf({ cwd: root }, registry),
    )
    .map((name) => `  - ${yamlText(name)}`);
  return `${schemas.pointer(root, "config")}
templates:
${folders.join("\n")}

# Limits that no approval can override:
# policy:
#   minIsolation: container
#   grants: ["egress:*.acme.example", "secret:*"]
#   limits: { cpu: 4, memoryMb: 8192, timeoutSeconds: 3600 }
`;
}
