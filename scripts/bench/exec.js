// Prints the mean time of one `exec` on an open sandbox, in milliseconds.
import { open } from "sandpact";

const TIMES = 50;
const sandbox = await open("local-default");
try {
  const start = performance.now();
  for (let left = TIMES; left > 0; left--) {
    const { exitCode, stderr } = await sandbox.exec(["true"]);
    if (exitCode !== 0) throw new Error(`true ended with ${exitCode}: ${stderr}`);
  }
  console.log((performance.now() - start) / TIMES);
} finally {
  await sandbox.close();
}
