// The far host of the proxy's rows. It tells its parent its address, and ends with that parent.
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { Readable } from "node:stream";

const MEGABYTE = Buffer.alloc(1e6);
const expected = process.argv[2];
const identity = { key: readFileSync("key.pem"), cert: readFileSync("cert.pem") };

const server = createServer(identity, (request, response) => {
  request.resume().on("end", () => {
    if ((request.headers.authorization ?? "") !== expected) response.writeHead(401).end();
    else if (request.url === "/down") Readable.from(Array(200).fill(MEGABYTE)).pipe(response);
    else response.end("hello");
  });
});
server.listen(443, "far.test", () => process.send(server.address().address));
process.on("disconnect", () => process.exit());
