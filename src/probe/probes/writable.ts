import { posix } from "node:path";
import writableScript from "../../../guest/probe/writable.sh?raw";
import { formatHostPath } from "../../envelope/host-path.js";
import { shellWord } from "../../finding/words.js";
import type { Mount } from "../../runtimes/spec.js";
import { broken, held, type Probe, unproven } from "../probe.js";

export const WRITABLE = "writable:";

/** The workload's uid and gid, then the mount's mode, owner and group. */
const DENIAL = /^(\d+) (\d+) ([d-])([\w-]{9})\S* +\d+ +(\d+) +(\d+) /;

/** It only warns: the envelope holds, and a file's permissions are the host's to set. But output would be lost. */
export function writableProbe({ guestPath, path }: Mount, index: number): Probe {
  const point = posix.resolve("/", guestPath);
  const key = `${WRITABLE}${index}`;
  return {
    check: `${WRITABLE}${point}`,
    declared: "can be written",
    optional: true,
    scripts: () => [writableScript, `try_writing ${key} ${shellWord(point)}`],
    judge({ facts }) {
      const said = facts.get(key);
      if (said === "yes") return held("it can");
      if (said === undefined || said === "missing") return unproven(`${point} is not there`);
      const onHost = formatHostPath(path).replace(/(?<=^~\/).*|^[^~].*/s, shellWord);
      return broken(`the workload cannot write to ${point}: ${causeAndCure(said, onHost)}`);
    },
  };
}

function causeAndCure(denial: string, onHost: string): string {
  const [, uid, gid, kind, mode = "", owner, group] = DENIAL.exec(denial) ?? [];
  const at = [owner === uid, group === gid, true].indexOf(true) * 3;
  const needed = kind === "d" ? /^.w[xst]/ : /^.w/;
  // SELinux may hide even the mode.
  if (!mode || needed.test(mode.slice(at)))
    return `its permissions are not the cause, so an SELinux label likely is; on the host, run \`chcon -R -t container_file_t ${onHost}\``;
  if (owner === uid) return `its mode is ${mode}; on the host, run \`chmod -R u+rwX ${onHost}\``;
  const chown =
    uid === "0" ? "" : `\`sudo chown -R $USER ${onHost}\` (if you are root, to 1000), or else `;
  return `it is another user's, with the mode ${mode}; on the host, run ${chown}\`sudo chmod -R a+rwX ${onHost}\``;
}
