// Serves the files of a folder over HTTPS, as a package server does. It runs on the far host.
import { readFile } from "node:fs/promises";
import { createServer } from "node:https";
import { basename, dirname, join } from "node:path";

const [folder = "", certificate = "", port] = process.argv.slice(2);
const keys = {
  cert: await readFile(certificate),
  key: await readFile(join(dirname(certificate), "key.pem")),
};

createServer(keys, ({ url = "" }, response) => {
  readFile(join(folder, basename(url))).then(
    (content) => response.end(content),
    () => response.writeHead(404).end(),
  );
}).listen(Number(port), () => console.log("ready"));
process.stdin.resume().on("end", () => process.exit());
