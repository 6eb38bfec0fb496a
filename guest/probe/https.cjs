// As https in https.sh: SECONDS ADDRESS PORT HOST METHOD PATH
const [seconds, address, port, name, method, path] = process.argv.slice(1);
const headers = { host: port === "443" ? name : `${name}:${port}`, "user-agent": "sandpact" };
const target = { host: address, port, servername: name, rejectUnauthorized: false, agent: false };
const quit = () => process.exit();
setTimeout(quit, seconds * 1000);
require("node:https")
  .request({ ...target, method, path, headers }, async (reply) => {
    const { value = "" } = await reply[Symbol.asyncIterator]().next();
    process.stdout.write(`${value}\n${reply.statusCode}`, quit);
  })
  .end();
