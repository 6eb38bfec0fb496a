// Leads a loopback port to a unix socket: SOCKET PORT
const net = require("node:net");

const [path, port] = process.argv.slice(1);
net
  .createServer({ allowHalfOpen: true }, (client) => {
    const proxy = net.connect({ path, allowHalfOpen: true });
    client.on("error", () => proxy.destroy()).pipe(proxy);
    proxy.on("error", () => client.end()).pipe(client);
  })
  .listen(Number(port), "127.0.0.1");
