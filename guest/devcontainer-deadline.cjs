// The dev container CLI owns the container's command, so the deadline is kept outside, by a process
// that outlives sandpact. It counts from the container's start, and ends once the run's folder is gone.
const { execFileSync } = require("node:child_process");
const { existsSync, writeFileSync } = require("node:fs");

const { docker, filters, folder, note, lifetimeMs, giveUpAt } = JSON.parse(process.argv[1]);
const ask = (...args) => execFileSync(docker, args).toString().split("\n").filter(Boolean);
let [deadline, hasStarted] = [giveUpAt, false];
setInterval(() => {
  if (!existsSync(folder)) process.exit();
  try {
    if (Date.now() >= deadline) {
      const ids = new Set(filters.flatMap((filter) => ask("ps", "--quiet", filter)));
      if (ids.size === 0) process.exit();
      ask("kill", ...ids);
    } else if (!hasStarted) {
      const [id] = ask("ps", "--all", "--quiet", filters[0]);
      const startedAt = id && Date.parse(ask("inspect", "--format={{.State.StartedAt}}", id)[0]);
      if (!(startedAt > 0)) return;
      [deadline, hasStarted] = [startedAt + lifetimeMs, true];
      writeFileSync(note, String(deadline));
    }
  } catch {
    // The engine may answer next time.
  }
}, 500);
