import statusScript from "../../../guest/probe/status.sh?raw";
import type { Spec } from "../../runtimes/spec.js";
import {
  broken,
  conceded,
  type Evidence,
  held,
  isAcceptedGap,
  isPrivilegeConceded,
  type Judgement,
  type Probe,
  unproven,
} from "../probe.js";

export function rootProbe({ root }: Spec): Probe {
  return {
    check: "root",
    declared: root ? "may be root" : "not root, and no way to root",
    scripts: () => [statusScript],
    judge(evidence) {
      const { facts } = evidence;
      const ids = facts.get("Uid") ?? "";
      if (!/^\d+( \d+){3}$/.test(ids)) return unproven("the user cannot be read");
      // Real, effective, saved and file system ids: a process may switch to any of them.
      const uid = Math.min(...ids.split(" ").map(Number));
      if (root) return held(`uid ${uid}`);
      // A VM's plan concedes a way to root, but not that commands start as root.
      if (uid === 0) return (isAcceptedGap(evidence, "root") ? conceded : broken)("uid 0");
      return judgeWaysToRoot(uid, evidence);
    },
  };
}

function judgeWaysToRoot(uid: number, evidence: Evidence): Judgement {
  const { facts } = evidence;
  if (facts.get("NoNewPrivs") === "1") return held(`uid ${uid}, with no_new_privs`);

  const isConceded = isPrivilegeConceded(evidence, "root");
  if (facts.get("sudo-uid") === "0")
    return (isConceded ? conceded : broken)(`uid ${uid}, and sudo gives root`);
  const observed = `uid ${uid} without no_new_privs, so a setuid program may give root`;
  return isConceded ? conceded(observed) : unproven(observed);
}
