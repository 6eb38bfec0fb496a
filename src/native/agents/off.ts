import type { Grant } from "../../envelope/grant.js";
import type { NativeSandbox } from "../sandbox.js";

export const UNSANDBOXED: Grant = { kind: "host", name: "unsandboxed" };

/** With a value, the grant lets out only that command. */
export const meansOff = (grant: Grant) =>
  grant.kind === "host" && grant.name === "unsandboxed" && grant.value === undefined;

export const isOff = ({ granted }: NativeSandbox) => granted.some(({ grant }) => meansOff(grant));

/** No sandbox holds a host command, so having none does not imply it, nor what is unknown. */
export const isImpliedByOff = (grant: Grant) =>
  grant.kind !== "unresolved" && !(grant.kind === "host" && grant.name === "command");
