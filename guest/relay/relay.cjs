// The relay: ADDRESS:PORT[:optional]...
const net = require("node:net");

const WINDOW = 4;
const OPTIONS = { allowHalfOpen: true, noDelay: true };
const channels = new Map();
let lastId = 0;
let unread = Buffer.alloc(0);
process.title = "sandpact-relay";

function send(kind, id, number = 0, payload = Buffer.alloc(0)) {
  process.stdout.write(Buffer.concat([Buffer.from(`${kind} ${id} ${number}\n`), payload]));
}

function add(id, socket) {
  const channel = { socket, credit: WINDOW };
  channels.set(id, channel);
  socket.on("data", (chunk) => {
    send("D", id, chunk.length, chunk);
    if (--channel.credit === 0) socket.pause();
  });
  socket.on("end", () => send("E", id)).on("error", () => {});
  socket.on("close", () => channels.delete(id) && send("C", id));
}

function dial(id, port) {
  const addresses = [
    { address: "127.0.0.1", family: 4 },
    { address: "::1", family: 6 },
  ];
  const lookup = (_name, { all }, found) =>
    all ? found(null, addresses) : found(null, "127.0.0.1", 4);
  add(id, net.connect({ ...OPTIONS, host: "loopback", port, lookup, autoSelectFamily: true }));
}

function obey(kind, id, number, payload) {
  if (kind === "O") return dial(id, number);
  const channel = channels.get(id);
  if (!channel) return;
  const { socket } = channel;
  if (kind === "D") socket.write(payload, () => send("A", id));
  else if (kind === "E") socket.end();
  else if (kind === "C") socket.end(() => socket.destroy());
  else if (++channel.credit === 1) socket.resume();
}

function receive(chunk) {
  unread = Buffer.concat([unread, chunk]);
  for (let start = unread.indexOf("\n") + 1; start > 0; start = unread.indexOf("\n") + 1) {
    const [kind, id, number] = unread.toString("latin1", 0, start).split(" ");
    const end = start + (kind === "D" ? Number(number) : 0);
    if (unread.length < end) return;
    obey(kind, id, Number(number), unread.subarray(start, end));
    unread = unread.subarray(end);
  }
}

function listen(place, index) {
  const [host, port, isOptional] = place.split(":");
  const server = net.createServer(OPTIONS, (socket) => {
    add(String(++lastId), socket);
    send("O", lastId, index);
  });
  return new Promise((resolve) => {
    server.listen(Number(port), host, resolve).on("error", (error) => {
      if (server.listening) return;
      if (isOptional) return resolve(send("U", 0, index));
      console.error(`cannot listen on ${place}: ${error.code}`);
      process.exit(1);
    });
  });
}

void Promise.all(process.argv.slice(1).map(listen)).then(() => {
  send("R", 0);
  process.stdin.on("data", receive).on("end", () => process.exit());
});
