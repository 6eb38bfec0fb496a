// The commands and files of a Vercel session, after @vercel/sandbox and Vercel's REST reference. A command's
// name, arguments and output are kept, since "list commands" and "stream command logs" serve them later.
import { EventEmitter, once } from "node:events";
import { constants } from "node:os";
import type { Call, Reply, Route } from "./shared/server.js";
import type { Process, StreamingInstance } from "./shared/streaming.js";

type Session = StreamingInstance<{ readonly env?: Record<string, string> }>;

export const refusal = (status: number, message: string): Reply => ({
  status,
  json: { error: { message } },
});

class Command extends EventEmitter {
  process?: Process;
  bytesWritten = 0;
  isOver = false;
  readonly logs: object[] = [];

  constructor(readonly record: { id: string; exitCode: number | null; [field: string]: unknown }) {
    super();
  }

  add(line: object): void {
    this.logs.push(line);
    this.emit("line", line);
  }

  finish(exitCode: number | null): void {
    this.record.exitCode = exitCode;
    this.isOver = true;
    this.emit("over");
  }

  reply = (more = {}): Reply => ({ status: 200, json: { command: this.record, ...more } });
}

const bodyOf = ({ body }: Call) => JSON.parse(body.toString());

export function sessionRoutes(
  route: (method: string, path: string, handle: Route["handle"]) => Route,
  find: (id?: string) => Session | undefined,
) {
  const commands: Command[] = [];
  const ofSession = (
    method: string,
    tail: string,
    handle: (session: Session, call: Call, id?: string) => Reply | Promise<Reply>,
  ) =>
    route(method, `/v2/sandboxes/sessions/([^/]+)${tail}`, (call, sessionId, id) => {
      const session = find(sessionId);
      return session ? handle(session, call, id) : refusal(410, "Sandbox has stopped");
    });
  const ofCommand = (
    method: string,
    tail: string,
    handle: (command: Command, call: Call) => Reply | Promise<Reply>,
  ) =>
    ofSession(method, `/cmd/([^/]+)${tail}`, (_, call, id) => {
      const command = commands[Number(id)];
      return command ? handle(command, call) : refusal(404, "Command not found");
    });

  const routes = {
    exec: ofSession("POST", "/cmd", async (session, call) => {
      const { command: name, args, env, sudo, attachStdin } = bodyOf(call);
      const given = { name, args, cwd: "/", sessionId: session.id, startedAt: Date.now() };
      const command = new Command({ ...given, id: `${commands.length}`, exitCode: null });
      commands.push(command);
      await start(session, command, { argv: [name, ...args], env, sudo });
      if (!attachStdin) await command.process?.closeInput();
      return command.reply();
    }),
    stdin: ofCommand("POST", "/stdin", write),
    logs: ofCommand("GET", "/logs", streamLogs),
    wait: ofCommand("GET", "", async (command) => {
      if (!command.isOver) await once(command, "over");
      return command.record.exitCode === null
        ? refusal(410, "Sandbox has stopped")
        : command.reply();
    }),
    kill: ofCommand("POST", "/kill", async (command, call) => {
      if (command.isOver) return refusal(404, "Command has finished");
      await command.process?.signal(`${bodyOf(call).signal}`);
      return command.reply();
    }),
    mkdir: ofSession("POST", "/fs/mkdir", async (session, call) =>
      (await session.output("user", "mkdir", bodyOf(call).path))
        ? { status: 200, json: {} }
        : refusal(400, "cannot create the directory"),
    ),
    read: ofSession("POST", "/fs/read", async (session, call) => {
      const bytes = await session.output("user", "cat", bodyOf(call).path);
      if (!bytes) return refusal(404, "File not found");
      const headers = { "content-type": "application/octet-stream" };
      return { status: 200, headers, stream: (response) => response.end(bytes) };
    }),
  };
  return { routes, history: () => commands.map(({ record, logs }) => ({ ...record, logs })) };
}

async function start(
  session: Session,
  command: Command,
  { argv, env, sudo }: { argv: string[]; env: Record<string, string>; sudo: boolean },
) {
  command.process = await session.start(
    { argv, env: { ...session.order.env, ...env }, user: sudo ? "root" : "user" },
    (event) => {
      if (event.type !== "end")
        command.add({ stream: event.type, data: `${Buffer.from(event.bytes)}` });
      else command.finish(event.code ?? 128 + constants.signals[event.signal as NodeJS.Signals]);
    },
    () => {
      command.add({ stream: "error", data: { code: "stopped", message: "Sandbox has stopped" } });
      command.finish(null);
    },
  );
}

/** Bytes before `offset`'s end that were written already are skipped, so a request may come twice. */
async function write(command: Command, call: Call): Promise<Reply> {
  const { data = "", offset = command.bytesWritten, close } = bodyOf(call);
  const bytes = Buffer.from(data, "base64").subarray(command.bytesWritten - offset);
  if (command.isOver) return refusal(404, "Command has finished");
  if (bytes.length > 0 && !(await command.process?.write(bytes)))
    return refusal(409, "stdin is closed");
  command.bytesWritten += bytes.length;
  if (close) await command.process?.closeInput();
  return command.reply({ bytesWritten: command.bytesWritten });
}

function streamLogs(command: Command): Reply {
  return {
    status: 200,
    headers: { "content-type": "application/x-ndjson" },
    stream(response) {
      const send = (line: object) => response.write(`${JSON.stringify(line)}\n`);
      response.flushHeaders();
      command.logs.forEach(send);
      if (command.isOver) response.end();
      else command.on("line", send).once("over", () => response.end());
    },
  };
}
