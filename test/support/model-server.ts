// A mock of Anthropic's Messages API and OpenAI's Responses API. It runs as a program of its own,
// in a folder that has the test network's certificate.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { appendFileSync, readFileSync } from "node:fs";
import type { IncomingHttpHeaders, RequestListener } from "node:http";
import { createServer } from "node:https";
import { text } from "node:stream/consumers";

/** One answer: words, a shell command, or both. An error status or silence repeats for ever. */
export interface Step {
  readonly say?: string;
  readonly run?: string;
  readonly status?: number;
  readonly isSilent?: boolean;
}

/** The answers to each prompt, in turn. A request has the last of these prompts that it holds. */
export type Script = Readonly<Record<string, readonly Step[]>>;

export interface Asked {
  /** Undefined if it holds none of the script's. */
  readonly prompt?: string;
  readonly url: string;
  readonly headers: IncomingHttpHeaders;
  readonly body: string;
}

interface Body {
  readonly model?: string;
  readonly messages?: { role?: string }[];
  readonly input?: { role?: string }[];
  readonly tools?: unknown[];
}

type Event = { readonly type: string } & Record<string, unknown>;

/** What each answer costs. */
const [FRESH, WRITTEN, READ, OUTPUT] = [100, 20, 300, 7];

const idOf = (kind: string) => `${kind}_${randomUUID().replaceAll("-", "")}`;

function* messageEvents({ say, run }: Step, { model }: Body): Generator<Event> {
  const usage = {
    input_tokens: FRESH,
    cache_creation_input_tokens: WRITTEN,
    cache_read_input_tokens: READ,
    output_tokens: 1,
  };
  const message = { id: idOf("msg"), type: "message", role: "assistant", model, content: [] };
  yield { type: "message_start", message: { ...message, stop_reason: null, usage } };
  const blocks = [
    say !== undefined && [
      { type: "text", text: "" },
      { type: "text_delta", text: say },
    ],
    run !== undefined && [
      { type: "tool_use", id: idOf("toolu"), name: "Bash", input: {} },
      { type: "input_json_delta", partial_json: JSON.stringify({ command: run }) },
    ],
  ].filter((block) => block !== false);
  for (const [index, [content_block, delta]] of blocks.entries()) {
    yield { type: "content_block_start", index, content_block };
    yield { type: "content_block_delta", index, delta };
    yield { type: "content_block_stop", index };
  }
  const stop_reason = run === undefined ? "end_turn" : "tool_use";
  yield { type: "message_delta", delta: { stop_reason }, usage: { output_tokens: OUTPUT } };
  yield { type: "message_stop" };
}

function* responseEvents({ say, run }: Step): Generator<Event> {
  const id = idOf("resp");
  const done = (item: object) => ({ type: "response.output_item.done", item });
  yield { type: "response.created", response: { id } };
  if (say !== undefined) {
    const content = [{ type: "output_text", text: say }];
    yield done({ type: "message", id: idOf("msg"), role: "assistant", content });
  }
  if (run !== undefined) {
    const call = { name: "exec_command", arguments: JSON.stringify({ cmd: run }) };
    yield done({ type: "function_call", call_id: idOf("call"), ...call });
  }
  const usage = {
    input_tokens: FRESH + READ,
    input_tokens_details: { cached_tokens: READ },
    output_tokens: OUTPUT,
    total_tokens: FRESH + READ + OUTPUT,
  };
  yield { type: "response.completed", response: { id, usage } };
}

/** The step is the number of tool results since the prompt. */
function placeIn(script: Script, { messages, input }: Body) {
  const items = (messages ?? input ?? []).map((item) => JSON.stringify(item));
  const all = items.join("");
  const [prompt, at] = Object.keys(script)
    .map((each) => [each, all.lastIndexOf(JSON.stringify(each).slice(1, -1))] as const)
    .reduce<readonly [string | undefined, number]>(
      (a, b) => (b[1] > a[1] ? b : a),
      [undefined, -1],
    );
  const results = all.slice(at).match(/"type":"(?:tool_result|function_call_output)"/g) ?? [];
  return { prompt, step: script[prompt ?? ""]?.[results.length] ?? { say: "Nothing more." } };
}

const answer: RequestListener = async (request, response) => {
  const { method, url = "", headers } = request;
  const body = await text(request).catch(() => "");
  const [, api] = (method === "POST" && /\/(messages|responses)(?:\?|$)/.exec(url)) || [];
  const parsed: Body = api && body ? JSON.parse(body) : {};
  const script = JSON.parse(readFileSync("model-script.json", "utf8"));
  const { prompt, step } = placeIn(script, parsed);
  appendFileSync(
    "model.log",
    `${JSON.stringify({ prompt, url, headers, body } satisfies Asked)}\n`,
  );
  if (!api) return void response.end();
  if (step.isSilent) return;
  if (step.status) {
    const error = { type: "mock_error", message: step.say ?? "the mock refuses" };
    response.writeHead(step.status, { "content-type": "application/json" });
    return void response.end(JSON.stringify({ type: "error", error }));
  }
  response.writeHead(200, { "content-type": "text/event-stream" });
  for (const event of api === "messages" ? messageEvents(step, parsed) : responseEvents(step))
    response.write(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
  response.end();
};

const identity = { key: readFileSync("key.pem"), cert: readFileSync("cert.pem") };
await once(createServer(identity, answer).listen(Number(process.argv[2]), "::"), "listening");
console.log("ready");
process.stdin.resume().on("end", () => process.exit());
