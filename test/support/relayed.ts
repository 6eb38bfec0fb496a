import { onTestFinished } from "vitest";
import { BUBBLEWRAP_LACK } from "./bubblewrap.js";
import { ENGINES, IMAGES } from "./engines.js";
import { SSHD_LACK, startSshd } from "./sshd.js";

/** The runtimes whose traffic the relay carries. Podman has the Debian image, and Docker this one. */
export function relayedRuntimes(onDocker = IMAGES.debian) {
  return [
    { runtime: "bubblewrap", lack: BUBBLEWRAP_LACK, baseImage: undefined },
    { runtime: "ssh", lack: SSHD_LACK, baseImage: undefined },
    ...ENGINES.map(({ name, lack }) => ({
      runtime: name,
      lack,
      baseImage: { source: name === "docker" ? onDocker : IMAGES.debian },
    })),
  ];
}

/** What sandpact needs to reach one of them. An sshd is started for this test, with `via` before it. */
export async function variablesFor(
  runtime: string,
  via?: readonly string[],
): Promise<NodeJS.ProcessEnv> {
  if (runtime !== "ssh") return {};
  const sshd = await startSshd([], via);
  onTestFinished(() => sshd.stop());
  return sshd.env;
}
