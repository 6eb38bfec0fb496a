// Leads a port in a container's network namespace to the proxy's socket: SOCKET PORT
// It ends with its input, and so with sandpact.
const net = require("node:net");

const [path, port] = process.argv.slice(1);
process.stdin.on("close", () => process.exit()).resume();
const server = net.createServer({ allowHalfOpen: true }, (guest) => {
  const proxy = net.connect({ path, allowHalfOpen: true });
  guest.on("error", () => proxy.destroy()).pipe(proxy);
  proxy.on("error", () => guest.destroy()).pipe(guest);
});
server.maxConnections = 256;
server.listen(Number(port), "127.0.0.1", () => process.stdout.write("listening\n"));
