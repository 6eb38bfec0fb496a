// No test may reach a provider: an SDK that is not given a stand-in's address finds a closed port.
// The live test alone is exempt, and only when it is asked for.
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { expect } from "vitest";
import { IS_WINDOWS, needsPosix } from "./posix.js";

const isLive =
  process.env.SANDPACT_LIVE_E2B === "1" && expect.getState().testPath?.endsWith("live.test.ts");

if (!isLive) {
  process.env.E2B_API_URL = "http://127.0.0.1:1";
  process.env.E2B_SANDBOX_URL = "http://127.0.0.1:1";
}

process.env.DAYTONA_API_URL = "http://127.0.0.1:1";
process.env.FLY_FLAPS_BASE_URL = "http://127.0.0.1:1";
process.env.SPRITES_API_URL = "http://127.0.0.1:1";
process.env.SANDPACT_VERCEL_API_URL = "http://127.0.0.1:1";

// Nor may one reach the developer's own engines: only those that .ci/engines starts are used.
if (!process.env.SANDPACT_TEST_BUSYBOX_IMAGE) {
  process.env.DOCKER_HOST = "unix:///nonexistent/docker.sock";
  process.env.CONTAINER_HOST = "unix:///nonexistent/podman.sock";
}

// Nor is one written to the developer's log.
delete process.env.SANDPACT_LOG;

// With no host named, the ssh runtime connects nowhere.
for (const name of Object.keys(process.env))
  if (name.startsWith("SANDPACT_SSH_")) delete process.env[name];

// Nor their cluster: kubectl finds no context, in a file or as a pod's own.
process.env.KUBECONFIG = "/nonexistent/kubeconfig";
for (const name of ["KUBERNETES_SERVICE_HOST", "SANDPACT_KUBE_CONTEXT", "SANDPACT_KUBE_NAMESPACE"])
  delete process.env[name];

// With no runtime program, a microsandbox boot stops before it pulls an image.
process.env.MSB_API_URL = "http://127.0.0.1:1";
if (process.env.SANDPACT_LIVE_MICROSANDBOX !== "1") process.env.MSB_PATH = "/nonexistent/msb";

// On Windows a link takes a privilege to make, and git checks one out as a plain file.
if (IS_WINDOWS) {
  fs.symlinkSync = () => needsPosix("links");
  syncBuiltinESMExports();
}
