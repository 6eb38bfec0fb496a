import { expect, it } from "vitest";
import { requireExecOptions } from "./command.js";

const check = (options: object) => () => requireExecOptions(options, ["SLOT"]);

it.each([
  {},
  { cwd: "/a b", timeoutMs: 1, stdin: "" },
  { cwd: undefined, env: undefined },
  {
    env: { CI: "1", PATH: "/bin", EMPTY: "", TEXT: "a\n'b", MAX_TOKENS: "4096", USE_TOKEN: "true" },
  },
])("takes %j", (options) => expect(check(options)).not.toThrow());

it.each([
  [{ user: "root" }, 'no option "user"'],
  [{ timeout: 5 }, "timeoutMs"],
  [{ cwd: "src" }, "absolute path"],
  [{ cwd: "/a\0" }, "absolute path"],
  [{ env: ["A=1"] }, "must be an object"],
  [{ env: new Map([["A", "1"]]) }, "must be an object"],
  [{ env: null }, "must be an object"],
  [{ env: { "A=hunter2": "" } }, "each name"],
  [{ env: { A: 1 } }, "env.A must be text"],
  [{ env: { A: "hunter2\0" } }, "env.A must be text"],
  [{ env: { SLOT: "1" } }, "is a secret slot"],
  [{ env: { DB_PASSWORD: "hunter2" } }, "looks like a secret"],
  [{ env: { PLAIN: `ghp_${"hunter2A9z".repeat(4).slice(0, 36)}` } }, "looks like a secret"],
  [{ env: { https_proxy: "" } }, "proxy settings"],
  [{ env: { ALL_PROXY: "" } }, "proxy settings"],
  [{ env: { NODE_USE_ENV_PROXY: "0" } }, "proxy settings"],
  [{ env: { BASH_ENV: "/tmp/x" } }, "how sandpact starts"],
  [{ env: { SANDPACT_SCRIPT: "" } }, "how sandpact starts"],
])("refuses %j, and shows no value", (options, message) => {
  expect(check(options)).toThrow(message);
  expect(check(options)).not.toThrow("hunter2");
});
