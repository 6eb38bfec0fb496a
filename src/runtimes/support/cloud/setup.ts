import { type FieldEnforcement, partial, unsupported } from "../../runtime.js";

export const ENDED_FROM_INSIDE =
  "set-up's processes are ended from inside the sandbox, which a process running as root there could prevent";

/** The row of a provider that changes a live sandbox's rules. `egress` is how it keeps to set-up's hosts. */
export function switchedSetup(provider: string, egress: FieldEnforcement): FieldEnforcement {
  const { status, reason, cause } = egress;
  if (status === "unsupported")
    return unsupported(reason, cause?.kind === "egress" ? { ...cause, kind: "setup" } : undefined);
  return partial(
    `${provider}'s rules are replaced for set-up and put back before any secret is used; ${ENDED_FROM_INSIDE}; meanwhile ${reason}`,
  );
}
