import type { ServerResponse } from "node:http";
import { Readable } from "node:stream";
import semver from "semver";
import type { Command, Guest, ProcessEvent } from "../shared/guest.js";
import type { Call, Reply, Route } from "../shared/server.js";
import type { Account, Vm } from "./account.js";
import { refusal } from "./api.js";

const FRAME_HEAD = 5;
const LAST_FRAME = 2;

/** A frame of a Connect stream: a flag, a length, then JSON. */
function frame(message: object, flag = 0): Buffer {
  const body = Buffer.from(JSON.stringify(message));
  const head = Buffer.alloc(FRAME_HEAD, flag);
  head.writeUInt32BE(body.length, 1);
  return Buffer.concat([head, body]);
}

function onTheWire(event: ProcessEvent): object {
  if (event.type === "start") return { start: { pid: event.pid } };
  if (event.type !== "end") {
    return { data: { [event.type]: Buffer.from(event.bytes).toString("base64") } };
  }
  const status = event.signal ? "signal: killed" : `exit status ${event.code}`;
  const failed = event.code !== 0 && { exitCode: event.code ?? -1, error: status };
  return { end: { exited: !event.signal, status, ...failed } };
}

/** What a Start request asks for. */
function startedBy({ body }: Call): {
  process: { cmd: string; args: string[]; envs?: Record<string, string> };
  stdin?: boolean;
} {
  return JSON.parse(body.subarray(FRAME_HEAD).toString());
}

function commandOf(vm: Vm, call: Call): Command {
  const { process, stdin = false } = startedBy(call);
  const own = { E2B_SANDBOX: "true", E2B_SANDBOX_ID: vm.id, E2B_TEMPLATE_ID: vm.order.templateID };
  return {
    argv: [process.cmd, ...process.args],
    env: { ...own, ...vm.order.envVars, ...process.envs },
    // With no user named, it plays a template whose default user is root.
    user: call.headers.authorization === `Basic ${btoa("user:")}` ? "user" : "root",
    hasStdin: stdin,
  };
}

/** The process is killed at the request's deadline, but not when the client goes away. */
function run(vm: Vm, guest: Guest, call: Call, response: ServerResponse): void {
  const timeoutMs = Number(call.headers["connect-timeout-ms"]);
  let deadline: NodeJS.Timeout | undefined;
  const release = () => {
    clearTimeout(deadline);
    vm.ended.signal.removeEventListener("abort", cutOff);
  };
  const cutOff = () => {
    release();
    response.destroy();
  };
  vm.ended.signal.addEventListener("abort", cutOff);
  guest.start(commandOf(vm, call), (event) => {
    response.write(frame({ event: onTheWire(event) }));
    if ("bytes" in event && semver.lt(vm.envdVersion, "0.5.27"))
      vm.log.push(`${event.type} ${Buffer.from(event.bytes)}`);
    if (event.type === "start" && timeoutMs > 0) {
      deadline = setTimeout(() => guest.tell(event.pid, "kill"), timeoutMs).unref();
    } else if (event.type === "end") {
      release();
      response.end(frame({}, LAST_FRAME));
    }
  });
}

const OUTCOMES = {
  done: { status: 200, json: {} },
  "no-process": { status: 404, json: { code: "not_found", message: "process not found" } },
  "broken-pipe": {
    status: 500,
    json: { code: "internal", message: "error writing to stdin: write |1: broken pipe" },
  },
};

/** It writes in place, as root, and the content as it comes. Only the path is logged. */
async function writeFile(
  vm: Vm,
  { url, headers, arriving = Readable.from([]) }: Call,
): Promise<Reply> {
  const path = url.searchParams.get("path") ?? "";
  const type = headers["content-type"] ?? "";
  const isRaw = type === "application/octet-stream";
  if (isRaw && semver.lt(vm.envdVersion, "0.5.7")) return refusal(500, "not a multipart form");
  const guest = await vm.guest();
  const argv = ["/bin/sh", "-c", 'mkdir -p "${0%/*}" && exec cat >"$0"', path];
  let ended = (_: boolean) => {};
  const isWritten = new Promise<boolean>((resolve) => {
    ended = resolve;
    if (vm.ended.signal.aborted) resolve(false);
  });
  const cutOff = () => ended(false);
  vm.ended.signal.addEventListener("abort", cutOff);
  async function feed(pid: number) {
    for await (const bytes of isRaw ? arriving : fileIn(arriving, type)) {
      if ((await guest.tell(pid, "write", bytes)) !== "done") break;
    }
  }
  guest.start({ argv, env: {}, user: "root", hasStdin: true }, (event) => {
    if (event.type === "end") ended(event.code === 0);
    else if (event.type === "start")
      void feed(event.pid)
        .catch(cutOff)
        .then(() => guest.tell(event.pid, "close"));
  });
  const written = { status: 200, json: [{ name: path.split("/").at(-1), type: "file", path }] };
  const reply = (await isWritten) ? written : refusal(500, "error writing file: broken pipe");
  vm.ended.signal.removeEventListener("abort", cutOff);
  return reply;
}

async function readFile(vm: Vm, { url }: Call): Promise<Reply> {
  const guest = await vm.guest();
  const argv = ["/bin/cat", url.searchParams.get("path") ?? ""];
  const stream = (response: ServerResponse) =>
    guest.start({ argv, env: {}, user: "root", hasStdin: false }, (event) => {
      if (event.type === "stdout") response.write(event.bytes);
      else if (event.type === "end") response.end();
    });
  return { status: 200, headers: { "content-type": "application/octet-stream" }, stream };
}

async function* fileIn(form: AsyncIterable<Buffer>, type: string): AsyncGenerator<Uint8Array> {
  const parts = await new Response(form, { headers: { "content-type": type } }).formData();
  yield* (parts.get("file") as Blob).stream();
}

/** The agent in each sandbox. It logs each request to a process whole, as internal/logs/interceptor.go does. */
export function envdRoutes(account: Account) {
  type Handler = (vm: Vm, call: Call) => Reply | Promise<Reply>;
  const route = (method: string, path: string, handle: Handler): Route => ({
    method,
    path: new RegExp(`^${path}$`),
    handle(call) {
      const vm = account.find(call.headers["e2b-sandbox-id"]);
      if (!vm) return refusal(502, "The sandbox was not found");
      vm.log.push(`${method} ${call.url.pathname}${call.url.search} ${call.body}`);
      const isLetIn = path === "/health" || call.headers["x-access-token"] === vm.token;
      return isLetIn ? handle(vm, call) : refusal(401, "invalid access token");
    },
  });
  const telling = (rpc: string, action: Parameters<Guest["tell"]>[1]) =>
    route("POST", `/process.Process/${rpc}`, async (vm, { body }) => {
      if (action === "close" && semver.lt(vm.envdVersion, "0.5.2")) return refusal(404, "no route");
      const { process, input } = JSON.parse(body.toString());
      const bytes = Buffer.from(input?.stdin ?? "", "base64");
      return OUTCOMES[await (await vm.guest()).tell(process.pid, action, bytes)];
    });
  return {
    health: route("GET", "/health", () => ({ status: 204 })),
    start: route("POST", "/process.Process/Start", async (vm, call) => {
      const guest = await vm.guest();
      const headers = { "content-type": "application/connect+json" };
      return { status: 200, headers, stream: (response) => run(vm, guest, call, response) };
    }),
    write: { ...route("POST", "/files", writeFile), streams: true },
    read: route("GET", "/files", readFile),
    input: telling("SendInput", "write"),
    closeInput: telling("CloseStdin", "close"),
    signal: telling("SendSignal", "kill"),
  };
}
