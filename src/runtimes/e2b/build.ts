import { setTimeout as sleep } from "node:timers/promises";
import type { BuildInfo, TemplateBuilder } from "e2b";
import { messageOf, SandpactError } from "../../finding/error.js";
import type { BuildRequest } from "../driver.js";
import { withContextCopy } from "../support/build.js";
import { failure, retry, unlessGone } from "../support/cloud/failure.js";
import type { Client } from "./client.js";
import { type Recipe, recipeOf, type Step } from "./dockerfile.js";

const POLL_MS = 500;

export async function buildTemplate(client: Client, request: BuildRequest): Promise<void> {
  const { image, context, rebuild, signal } = request;
  const recipe = recipeOf(context);
  const found = await findTemplate(client, image);
  if (!rebuild && found?.builds.some(({ status }) => status === "ready")) return;
  signal.throwIfAborted();
  request.onStart(recipe.notes);

  let build: BuildInfo | undefined;
  try {
    build = await withContextCopy("e2b", request, (folder) =>
      send(client, request, recipe, folder),
    );
    await follow(client, request, build);
  } catch (error) {
    const cause = failure(client, `build ${image}`, signal.aborted ? "it was interrupted" : error);
    await discard(client, image, build).catch((leak) => {
      throw new SandpactError("provider", `${cause.message}; NOT DELETED: ${messageOf(leak)}`);
    });
    throw signal.aborted ? signal.reason : cause;
  }
}

/** It ends once E2B has every file, and has begun. */
async function send(client: Client, request: BuildRequest, recipe: Recipe, folder: string) {
  const { image, spec, rebuild, signal } = request;
  const start = client.templates({ fileContextPath: folder }).fromImage(recipe.base);
  const template = recipe.steps.reduce(withStep, start);
  // It looks for each source, so that a missing one fails before E2B has made anything.
  await client.templates.toJSON(template).catch((error) => {
    throw new Error(messageOf(error).replace(`${folder}/`, ""));
  });
  const size = { cpuCount: spec.compute.cpu, memoryMB: spec.compute.memoryMb };
  return client.templates.buildInBackground(template, image, {
    ...size,
    skipCache: rebuild,
    signal,
    onBuildLogs: ({ message }) => request.onOutput(`${message}\n`),
  });
}

function withStep(template: TemplateBuilder, step: Step): TemplateBuilder {
  switch (step.verb) {
    case "RUN":
      return template.runCmd(step.text);
    case "USER":
      return template.setUser(step.text);
    case "WORKDIR":
      return template.setWorkdir(step.text);
    case "ENV":
      return template.setEnvs(step.values);
    case "COPY":
      return template.copy(step.from, step.to, { user: step.user, mode: step.mode });
  }
}

/** The SDK's own wait gives a long build up at the first request that fails. */
async function follow(client: Client, request: BuildRequest, build: BuildInfo): Promise<void> {
  const { image, signal, onOutput } = request;
  for (let logsOffset = 0; ; ) {
    const { status, reason, logEntries } = await retry(client, `follow the build of ${image}`, () =>
      client.templates.getBuildStatus(build, { logsOffset, signal }),
    );
    logsOffset += logEntries.length;
    for (const { message } of logEntries) onOutput(`${message}\n`);
    // A reply holds only a page of the log.
    if (logEntries.length > 0) continue;
    if (status === "ready") return;
    if (status === "error") throw new Error(reason?.message ?? "it gave no reason");
    await sleep(POLL_MS, undefined, { signal });
  }
}

/** A name exists from the moment that a build is asked for, so only its builds tell if it can boot. */
async function findTemplate(client: Client, alias: string) {
  const action = `look up the template ${alias}`;
  const named = await ask(client, action, (signal) =>
    client.routes.GET("/templates/aliases/{alias}", { params: { path: { alias } }, signal }),
  );
  if (!named) return undefined;
  const path = { templateID: named.templateID };
  return ask(client, action, (signal) =>
    client.routes.GET("/templates/{templateID}", { params: { path }, signal }),
  );
}

/** Deletes the template of a failed build, unless it has a good build, or somebody else's is under way. */
async function discard(client: Client, image: string, own?: BuildInfo): Promise<void> {
  const found = await findTemplate(client, image);
  const isWanted = found?.builds.some(({ status, buildID }) => {
    // Until it has begun, the SDK does not tell our build's id.
    const isOurs = own ? buildID === own.buildId : status === "waiting";
    return status === "ready" || (status !== "error" && !isOurs);
  });
  if (!found || isWanted) return;
  const path = { templateID: found.templateID };
  await ask(client, `delete the template ${image}`, (signal) =>
    client.routes.DELETE("/templates/{templateID}", { params: { path }, signal }),
  );
}

interface Answer<Data> {
  readonly data?: Data;
  readonly error?: { readonly message?: string };
  readonly response: Response;
}

/** Undefined if there is no such thing. */
function ask<Data>(
  client: Client,
  action: string,
  request: (signal: AbortSignal) => Promise<Answer<Data>>,
): Promise<Data | undefined> {
  const once = async () => {
    const timeout = AbortSignal.timeout(client.settings.requestTimeoutMs);
    const { data, error, response } = await request(timeout);
    if (response.ok) return data;
    throw new client.sdk.BuildError(`${response.status}: ${error?.message ?? response.statusText}`);
  };
  return retry(client, action, () => unlessGone(client, once()));
}
