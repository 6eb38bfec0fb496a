import { posix } from "node:path";
import type { Place } from "../../finding/place.js";
import type { Sudoers } from "./sudoers.js";

const PROGRAM = /(?:^|\/)(?:user(?:add|mod)|add(?:user|group)|g?passwd)$/;
const TAKES_VALUE =
  /^(?:-[a-zA-Z]*[Ggusphck]|--(?:groups|ingroup|[ug]id|shell|home(?:-dir)?|password|comment))$/;
const GROUPS = /^(?:-[a-zA-Z]*[Gg]|--groups|--ingroup|--gid)$/;
const UID = /^(?:-[a-zA-Z]*u|--uid)$/;
const MOST_WORDS = 64;

/** Notes the groups, the number and the password that one command of a build gives a user. */
export function changeUsers(sudoers: Sudoers, command: string, at: Place): void {
  const origin = { at, cause: "through sudo with a password that the Dockerfile sets" };
  const owners = /\bchpasswd\b/.test(command) ? command.matchAll(/(?<!\S)([^\s:]+):/g) : [];
  for (const [, owner = ""] of owners) sudoers.knownPasswords.set(owner, origin);

  const words = command.replace(/\s\d?>.*/s, "").split(/[\s=]+/);
  const start = words.findIndex((word) => PROGRAM.test(word));
  if (start < 0) return;
  const program = posix.basename(words[start] ?? "");
  const rest = words.slice(start + 1, start + MOST_WORDS);
  const valuesOf = (flag: RegExp) => rest.filter((_, index) => flag.test(rest[index - 1] ?? ""));
  const names = rest.filter(
    (word, index) => /^[\w$]/.test(word) && !TAKES_VALUE.test(rest[index - 1] ?? ""),
  );
  // As in `adduser dev sudo` and `gpasswd -a dev wheel`.
  const isPair = /^add|^gpasswd/.test(program) && !rest.includes("-d");
  const groups = [
    ...valuesOf(GROUPS).flatMap((list) => list.split(",")),
    ...(isPair ? names.slice(1) : []),
  ];
  const uid = valuesOf(UID).find((value) => /^\d+$/.test(value));
  const password = program === "passwd" ? /^(?:-d|--delete|--stdin)$/ : /^(?:-p|--password)$/;
  for (const user of names) {
    for (const group of groups) sudoers.join(user, group);
    if (uid) sudoers.uids.set(user, uid);
    if (rest.some((word) => password.test(word))) sudoers.knownPasswords.set(user, origin);
  }
}
