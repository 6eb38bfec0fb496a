import { Invalid } from "../../envelope/invalid.js";
import { exposedByMount } from "../../envelope/sensitive-paths.js";
import { quote } from "../../finding/words.js";
import type { Rule } from "../rule.js";

export const mountForbidden: Rule = {
  id: "mount-forbidden",
  category: "access",
  severity: "error",
  summary:
    "No mount exposes all or part of a container engine's or hypervisor's socket, /proc, /sys, /dev, /etc or a credential folder, and none can write what the host runs.",
  why: "Each gives control of the host or its accounts, even when read-only: a socket takes commands and a key can be copied. The host also runs what is written to a shell's start-up file or a folder of programs. Public data, such as a read-only /etc/ssl/certs, is not reported.",
  help: "Mount a folder that holds only what the sandbox needs. Pass a credential through a secret slot.",

  *template({ mounts }) {
    for (const { host, path, mode } of mounts) {
      if (path instanceof Invalid) continue;
      const exposed = exposedByMount({ mode, path });
      if (exposed)
        yield {
          at: host.place,
          grants: [{ kind: "mount", mode, path }],
          message: `mounting ${quote(host.value)} exposes ${exposed}`,
        };
    }
  },
};
