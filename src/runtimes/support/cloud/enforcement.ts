import { enforced, type FieldEnforcement, partial, unsupported } from "../../runtime.js";
import type { Spec } from "../../spec.js";

/** A size or lifetime, as asked and as granted. */
export function rounded(
  asked: number,
  granted: number,
  unit: string,
  how: string,
): FieldEnforcement {
  return asked === granted
    ? enforced(how)
    : partial(`${asked} ${unit} asked, ${granted} ${unit} granted; ${how}`);
}

export function noHostMounts({ mounts: [mount] }: Spec, provider: string): FieldEnforcement {
  if (!mount) return enforced("the sandbox sees no host path");
  const { mode, path } = mount;
  return unsupported(`${provider} cannot mount host paths`, { kind: "mount", mode, path });
}
