import opensslConfig from "../../../../guest/openssl.cnf?raw";
import { GUEST_HOME } from "../../../registry/access.js";
import { GUEST_HOST, GUEST_UID, GUEST_USER } from "./plan.js";

const NOBODY = 65534;

const account = (name: string, id: number) => `${name}:x:${id}:${id}::${GUEST_HOME}:/bin/sh\n`;

/** Who and where the sandbox is, whatever its image. Every other user's files show as nobody's. */
export const IDENTITY_FILES = {
  passwd: account("root", 0) + account(GUEST_USER, GUEST_UID) + account("nobody", NOBODY),
  group: `root:x:0:\n${GUEST_USER}:x:${GUEST_UID}:\nnobody:x:${NOBODY}:\n`,
  hosts: `127.0.0.1 localhost ${GUEST_HOST}\n::1 localhost\n`,
  hostname: `${GUEST_HOST}\n`,
};

/** The files that a sandbox's own folder holds for its /etc, given more lines for `hosts`. */
export const etcFiles = (hostLines = "") => ({
  ...IDENTITY_FILES,
  hosts: IDENTITY_FILES.hosts + hostLines,
  "openssl.cnf": opensslConfig,
});
