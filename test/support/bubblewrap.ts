import { driver } from "../../src/runtimes/bubblewrap/launch.js";

const { lacks, caveats } = await driver.diagnose({ env: process.env });

export const BUBBLEWRAP_LACK = lacks[0];
export const CGROUP_LACK = lacks[0] ?? caveats[0];
export const ROOT_LACK = lacks[0] ?? (process.getuid?.() === 0 ? undefined : "it needs root");
