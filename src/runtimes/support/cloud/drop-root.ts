import dropRootScript from "../../../../guest/drop-root.sh?raw";
import type { Spec } from "../../spec.js";

/** An image chooses its default user, and may choose root though the template does not grant it. */
export const asGranted = ({ root }: Spec, argv: readonly string[]): readonly string[] =>
  root ? argv : ["/bin/bash", "-c", dropRootScript, "sandpact", ...argv];
