// Plays a public DNS server, which has an IPv4 address for every name. A refused query is dropped.
import { execSync } from "node:child_process";
import { createSocket } from "node:dgram";
import { once } from "node:events";

const PORT = 61053;
const ANY_OTHER = "198.51.100.250";
const [HEADER_BYTES, TYPE_A] = [12, 1];

function answerTo(query, hosts) {
  const labels = [];
  let at = HEADER_BYTES;
  for (; query[at] > 0; at += query[at] + 1) {
    labels.push(query.toString("latin1", at + 1, at + 1 + query[at]));
  }
  const address = (hosts[labels.join(".")] ?? ANY_OTHER).split(".").map(Number);
  const count = query.readUInt16BE(at + 1) === TYPE_A ? 1 : 0;
  return Buffer.from([
    ...[query[0], query[1], 0x81, 0x80, 0, 1, 0, count, 0, 0, 0, 0],
    ...query.subarray(HEADER_BYTES, at + 5),
    ...(count ? [0xc0, HEADER_BYTES, 0, TYPE_A, 0, 1, 0, 0, 0, 0, 0, 4, ...address] : []),
  ]);
}

export async function startResolver(address, hosts, admits) {
  execSync(`set -e
iptables -I INPUT -p udp -d ${address} --dport ${PORT} -j ACCEPT
iptables -I INPUT -p udp -s ${address} -j ACCEPT
iptables -t nat -A OUTPUT -p udp -d ${address} --dport 53 -j DNAT --to-destination :${PORT}`);
  const socket = createSocket("udp4", async (query, peer) => {
    if (await admits({ address })) socket.send(answerTo(query, hosts), peer.port, peer.address);
  });
  await once(socket.bind(PORT, address), "listening");
}
