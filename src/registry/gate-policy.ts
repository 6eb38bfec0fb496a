import type { Field } from "../document/field.js";
import type { TextFile } from "../document/read.js";
import type { Fault } from "../finding/finding.js";
import type { Place, SourceFile } from "../finding/place.js";
import type { GateSettings } from "../generated/types.js";

export interface Signers {
  /** As it was in the config's own tree, so that a change cannot add its own key. */
  readonly file: SourceFile;
  /** The setting that names the file. */
  readonly at: Place;
}

/** What a gate needs in order to approve, besides naming an approver. */
export interface GatePolicy {
  readonly signers?: Signers;
  /** A shared config's signers, where `--config` names others. A signature must satisfy both. */
  readonly sharedSigners?: Signers;
  /** With signers and no scope, no gate approves. */
  readonly scope?: string;
  readonly images?: boolean;
}

/** `read` takes a path as the config writes it. */
export function readGatePolicy(
  gates: Field<GateSettings>,
  read: (path: string) => TextFile,
): { policy: GatePolicy; faults: Fault[] } {
  const [signers, scope] = [gates.get("signers"), gates.get("scope")];
  const policy = { scope: scope.value, images: gates.get("images").value };
  if (!signers.isGiven()) return { policy, faults: [] };

  const at = signers.place;
  const { file, failure } = read(signers.value);
  const faults: Fault[] = [];
  if (scope.isAbsent) {
    faults.push({
      at,
      message: "gates.signers needs gates.scope",
      help: "Add a name for this place, such as `scope: acme/app`. A signature is valid only in that scope.",
    });
  }
  if (failure) {
    const message = `the signers file ${file.label} is of no use: ${failure.message}`;
    faults.push({ at, message, help: failure.help });
  }
  return { policy: { ...policy, signers: { file, at } }, faults };
}
