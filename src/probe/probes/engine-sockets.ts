import mountsScript from "../../../guest/probe/mounts.sh?raw";
import socketsScript from "../../../guest/probe/sockets.sh?raw";
import { listed, shellWord } from "../../finding/words.js";
import type { Spec } from "../../runtimes/spec.js";
import { mountTable } from "../mount-table.js";
import { broken, conceded, held, isPrivilegeConceded, type Probe, unproven } from "../probe.js";

const ENGINE_SOCKET = /\/(?:docker|docker-host|podman|containerd|crio|buildkitd)\.sock$/;

export function engineSocketsProbe({ mounts, root }: Spec): Probe {
  return {
    check: "engine-sockets",
    declared: "none",
    scripts: () => [
      mountsScript,
      socketsScript,
      ...mounts.map(({ guestPath }) => `say_sockets_in ${shellWord(guestPath)}`),
    ],
    judge(evidence) {
      const { facts, sizedBy } = evidence;
      const table = mountTable(facts);
      // A bind mount keeps the name that the socket has on the host.
      const hostName = (path: string) => table?.find(({ point }) => point === path)?.root ?? "";
      const named = facts
        .all("socket")
        .filter((path) => ENGINE_SOCKET.test(path) || ENGINE_SOCKET.test(hostName(path)));
      const sockets = listed([...new Set([...named, ...facts.all("engine-socket")])], "and", 6);
      if (!sockets)
        return table
          ? held("none in the usual places or the mounts")
          : unproven("the mount table cannot be read");
      if (sizedBy !== "vm") return broken(sockets);
      // An engine inside a VM gives that VM's root, and no more.
      const observed = `${sockets}, inside the VM`;
      if (root) return held(observed);
      return isPrivilegeConceded(evidence, "root") ? conceded(observed) : broken(observed);
    },
  };
}
