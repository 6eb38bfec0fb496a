// Filters the network namespace that it runs in, as Cilium and microsandbox filter a sandbox: all is
// dropped but the rules' TCP, and a name stands for the addresses that were looked up through here.
// Arguments: RESOLVER RULES. It lives until its stdin closes.
import { execFileSync } from "node:child_process";
import { createSocket } from "node:dgram";
import { once } from "node:events";

const [resolver, json] = process.argv.slice(2);
/** @type {{ name?: string, cidr?: string, ports: number[] }[]} No ports means all of them. */
const rules = JSON.parse(json);
const [PORT, UPSTREAM_PORT] = [5300, 5301];
const REFUSED = 0x8185;

const iptables = (line) => execFileSync("iptables", line.split(" "));
function open(address, ports) {
  const only = ports.length > 0 ? ` -m multiport --dports ${ports}` : "";
  iptables(`-A OUTPUT -p tcp -d ${address}${only} -j ACCEPT`);
}

function nameIn(message) {
  const labels = [];
  for (let at = 12; message[at] > 0; at += message[at] + 1) {
    labels.push(message.toString("latin1", at + 1, at + 1 + message[at]));
  }
  return labels.join(".");
}
const rulesFor = (message) => rules.filter(({ name }) => name === nameIn(message));

const askers = new Map();
const front = createSocket("udp4", (query, peer) => {
  if (rulesFor(query).length > 0) {
    askers.set(query.readUInt16BE(0), peer);
    return back.send(query, 53, resolver);
  }
  query.writeUInt16BE(REFUSED, 2);
  front.send(query, peer.port, peer.address);
});
const back = createSocket("udp4", (answer) => {
  // The test network gives a name one IPv4 address, which comes last.
  const hasAddress = answer.readUInt16BE(6) > 0 && answer.readUInt16BE(answer.length - 6) === 4;
  if (hasAddress)
    for (const { ports } of rulesFor(answer)) open(answer.subarray(-4).join("."), ports);
  const { port, address } = askers.get(answer.readUInt16BE(0));
  front.send(answer, port, address);
});

iptables("-P OUTPUT DROP");
iptables("-A OUTPUT -d 127.0.0.0/8 -j ACCEPT");
iptables("-A OUTPUT -o lo -j ACCEPT");
iptables(`-A OUTPUT -p udp --sport ${UPSTREAM_PORT} -j ACCEPT`);
iptables(`-t nat -A OUTPUT -p udp --dport 53 ! --sport ${UPSTREAM_PORT} -j REDIRECT --to ${PORT}`);
for (const { cidr, ports } of rules) if (cidr) open(cidr, ports);
await Promise.all(
  [front.bind(PORT, "127.0.0.1"), back.bind(UPSTREAM_PORT)].map((each) => once(each, "listening")),
);
console.log("ready");
process.stdin.resume().on("end", () => process.exit());
