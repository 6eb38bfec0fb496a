import fc from "fast-check";
import { expect, it } from "vitest";
import {
  IMAGES,
  LACKS_BUSYBOX,
  LACKS_BWRAP,
  looseSandbox,
} from "../../test/support/loose-sandbox.js";
import { describeUnless } from "../../test/support/needs.js";
import type { Sandbox } from "../runtimes/driver.js";
import { runScript } from "./guest.js";

const options = { signal: new AbortController().signal, timeoutMs: 30_000 };

for (const [name, image] of Object.entries(IMAGES)) {
  const lack = LACKS_BWRAP ?? (name === "busybox" ? LACKS_BUSYBOX : undefined);
  describeUnless(lack, `a script on the ${name} image`, () => {
    const run = (script: string, changes = {}) =>
      runScript(looseSandbox(image()), script, { ...options, ...changes });

    it("says facts in order, among noise, and sees its variables", async () => {
      const script = 'printf "Welcome"; say a 1; echo a 9; say a "$V"; say empty ""; false';
      const facts = await run(script, { env: { V: "é %s \\n" } });
      expect(facts?.all("a")).toEqual(["1", "é %s \\n"]);
      expect(["a", "empty", "other"].map((key) => facts?.get(key))).toEqual(["1", "", undefined]);
    });

    it("strips control characters, so that a value is one plain line", async () => {
      const text = "a\u001b[31mb\u0007\r\u202e\u009b\nforged\t1";
      expect((await run('say text "$V"', { env: { V: text } }))?.get("text")).toBe("ab forged 1");
    });

    it("keeps the nonce from a program, which so cannot forge a fact", async () => {
      const forger = `sh -c 'n=$({ cat; env; cat /proc/$PPID/cmdline; } | grep -oE "[0-9a-f]{24}"); echo "<$n>forged 1</$n>"'`;
      const facts = await run(`${forger}\nsay quoted "$(${forger})"`);
      expect(facts?.get("forged")).toBeUndefined();
      expect(facts?.get("quoted")).toBe("<>forged 1</>");
    });

    it.each([
      ["exits early", "say a 1; exit 0", {}],
      ["is killed", "say a 1; kill -9 $$", {}],
      ["floods its output", "say a 1; yes", {}],
      ["says too much and then ends", "head -c 1100000 /dev/zero", {}],
      ["passes its deadline", "say a 1; sleep 60", { timeoutMs: 500 }],
      ["is aborted", "sleep 60", { signal: AbortSignal.abort() }],
    ])("gives no facts when it %s", async (_, script, changes) => {
      expect(await run(script, changes)).toBeUndefined();
    });
  });
}

/** A guest that answers in single bytes, and knows the nonce. */
const answering = (answer: (nonce: string, script: string) => string): Pick<Sandbox, "exec"> => ({
  async exec({ stdin, onStdout }) {
    const script = String(stdin);
    const output = answer(/[0-9a-f]{24}/.exec(script)?.[0] ?? "", script);
    for (const byte of Buffer.from(output)) onStdout?.(Uint8Array.of(byte));
    return { exitCode: 0, timedOut: false };
  },
});

it.each<[string, Parameters<typeof answering>[0]]>([
  ["echoes the script", (_, script) => script],
  ["cuts a fact short", (n) => `<${n}>a 1<${n}>b 2</${n}><${n}/>`],
  ["says nothing", () => ""],
])("gives no facts when the guest %s", async (_, answer) => {
  expect(await runScript(answering(answer), "say a 1", options)).toBeUndefined();
});

it("takes no fact from an earlier run, or from after the end", async () => {
  let earlier = "";
  const guest = answering((n) => {
    const output = `${earlier}<${n}>a é</${n}><${n}/><${n}>a late</${n}>`;
    earlier = output;
    return output;
  });
  await runScript(guest, "", options);
  expect((await runScript(guest, "", options))?.all("a")).toEqual(["é"]);
});

it("reads any value as one fact with nothing unprintable", () =>
  fc.assert(
    fc.asyncProperty(fc.string({ unit: "binary" }), async (text) => {
      const guest = answering((n) => `${text}<${n}>__proto__ ${text}</${n}>${text}<${n}/>`);
      const facts = await runScript(guest, "", options);
      expect(facts?.all("__proto__")).toEqual([expect.not.stringMatching(/[\p{Cc}\p{Cf}]/u)]);
    }),
    { seed: 4 },
  ));
