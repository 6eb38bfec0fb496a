// door.mjs FOLDER: the sockets FOLDER/80 and FOLDER/443 lead to those ports of this network namespace.
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";

for (const port of [80, 443]) {
  const door = createServer((client) =>
    pipeline(client, connect(port, "127.0.0.1"), client, () => {}),
  );
  await once(door.listen(join(process.argv[2], `${port}`)), "listening");
}
console.log("ready");
process.stdin.resume().on("end", () => process.exit());
