import { randomBytes, randomUUID } from "node:crypto";
import { posix } from "node:path";
import { text } from "node:stream/consumers";
import { gunzipSync } from "node:zlib";
import tar from "tar-stream";
import type { Call, Reply, Route } from "../shared/server.js";
import type { Account, Size } from "./account.js";
import { refusal, route } from "./api.js";

const LOG_PAGE = 2;

interface Step {
  readonly type: string;
  readonly args: readonly string[];
  readonly filesHash?: string;
}

interface Build {
  readonly buildID: string;
  readonly size: Size;
  status: "waiting" | "building" | "ready" | "error";
  /** What its COPY steps put in a guest. */
  readonly files: Record<string, string>;
  readonly log: string[];
}

export interface BuiltTemplate {
  readonly templateID: string;
  /** The newest is first. */
  readonly builds: Build[];
  /** The files of each archive, by its hash. */
  readonly uploads: Map<string, Record<string, string>>;
}

/** As on the server, the name is taken at once, and a newer request supersedes one that has not begun. */
function request({ built }: Account, { body }: Call): Reply {
  const { name, cpuCount = 2, memoryMB = 1024 } = JSON.parse(body.toString());
  if (!/^[a-z\d_-]+$/.test(name)) return refusal(400, `Invalid name: ${name}`);
  const templateID = randomBytes(10).toString("hex");
  const template: BuiltTemplate = built.get(name) ?? { templateID, builds: [], uploads: new Map() };
  built.set(name, template);
  for (const build of template.builds) if (build.status === "waiting") build.status = "error";
  const buildID = randomUUID();
  const size = { cpuCount, memoryMB };
  template.builds.unshift({ buildID, size, status: "waiting", files: {}, log: [] });
  return { status: 202, json: { templateID: template.templateID, buildID, tags: ["default"] } };
}

async function filesIn(archive: Buffer): Promise<Record<string, string>> {
  const files: Record<string, string> = {};
  const entries = tar.extract();
  entries.end(gunzipSync(archive));
  for await (const entry of entries) {
    const content = await text(entry as AsyncIterable<Buffer>);
    if (entry.header.type === "file") files[entry.header.name] = content;
  }
  return files;
}

function start(
  { behaviour }: Account,
  { uploads }: BuiltTemplate,
  build: Build,
  call: Call,
): Reply {
  if (build.status !== "waiting") return refusal(400, "build is not in waiting state");
  const { steps }: { steps: Step[] } = JSON.parse(call.body.toString());
  for (const { type, args, filesHash = "" } of steps) {
    build.log.push(`${type} ${args.join(" ")}`);
    const [from = "", to = ""] = args;
    for (const [path, content] of Object.entries(uploads.get(filesHash) ?? {})) {
      const below = posix.relative(from, path) || (to.endsWith("/") ? posix.basename(path) : "");
      build.files[posix.join(to, below)] = content;
    }
  }
  const { buildsEnd = "ready" } = behaviour;
  build.status = buildsEnd === "never" ? "building" : buildsEnd;
  return { status: 202, json: {} };
}

function statusOf({ templateID }: BuiltTemplate, build: Build, { url }: Call): Reply {
  const { buildID, status, log } = build;
  const logEntries = log
    .slice(Number(url.searchParams.get("logsOffset")))
    .slice(0, LOG_PAGE)
    .map((message) => ({ timestamp: new Date(), level: "info", message }));
  const reason =
    status === "error" ? { message: "failed to run command: exit status 1" } : undefined;
  return { status: 200, json: { templateID, buildID, status, logs: [], logEntries, reason } };
}

/** The template API, and the bucket that takes a build's files. */
export function templateRoutes(account: Account) {
  type Handle<Found extends unknown[]> = (...found: Found) => ReturnType<Route["handle"]>;
  const onTemplate =
    (handle: Handle<[BuiltTemplate, Call, string]>): Route["handle"] =>
    (call, id, part = "") => {
      const template = [...account.built.values()].find(({ templateID }) => templateID === id);
      return template ? handle(template, call, part) : refusal(404, `template '${id}' not found`);
    };
  const onBuild = (handle: Handle<[BuiltTemplate, Build, Call]>) =>
    onTemplate((template, call, id) => {
      const build = template.builds.find(({ buildID }) => buildID === id);
      return build ? handle(template, build, call) : refusal(404, `build '${id}' not found`);
    });

  const alias: Route["handle"] = (_, name = "") => {
    const templateID = account.built.get(name)?.templateID;
    if (!templateID) return refusal(404, `template '${name}' not found`);
    return { status: 200, json: { templateID, public: false } };
  };
  const builds = onTemplate(({ templateID, builds }) => ({
    status: 200,
    json: { templateID, builds: builds.map(({ buildID, status }) => ({ buildID, status })) },
  }));
  const link = onTemplate(({ templateID, uploads }, { headers }, hash) => ({
    status: 201,
    json: {
      present: uploads.has(hash),
      url: `http://${headers.host}/bucket/${templateID}/${hash}`,
    },
  }));
  const upload = onTemplate(async ({ uploads }, { body }, hash) => {
    uploads.set(hash, await filesIn(body));
    return { status: 200 };
  });
  const remove = onTemplate((template) => {
    for (const [name, each] of account.built) if (each === template) account.built.delete(name);
    return { status: 204 };
  });
  const begin = onBuild((...found) => start(account, ...found));
  return {
    alias: route("GET", /^\/templates\/aliases\/([^/]+)$/, alias),
    builds: route("GET", /^\/templates\/(\w+)$/, builds),
    requestBuild: route("POST", /^\/v3\/templates$/, (call) => request(account, call)),
    uploadLink: route("GET", /^\/templates\/(\w+)\/files\/(\w+)$/, link),
    putArchive: { method: "PUT", path: /^\/bucket\/(\w+)\/(\w+)$/, handle: upload },
    startBuild: route("POST", /^\/v2\/templates\/(\w+)\/builds\/([\w-]+)$/, begin),
    buildStatus: route("GET", /^\/templates\/(\w+)\/builds\/([\w-]+)\/status$/, onBuild(statusOf)),
    deleteTemplate: route("DELETE", /^\/templates\/(\w+)$/, remove),
  };
}
