import { posix } from "node:path";
import type { Container, Setting } from "./container.js";
import { splitOnce } from "./nodes.js";
import type { Option } from "./options.js";

const EVERY_PERMISSION = "rwm";

const inOrder = (permissions: string) =>
  [...EVERY_PERMISSION].filter((each) => permissions.includes(each)).join("");

/** The host may set a variable to any device, so each counts as one more. */
function grantDevice(container: Container, setting: Setting, name: string): void {
  for (const value of [name, ...setting.defaulted.map((each) => `\${${each}}`)])
    container.host("device", setting, value);
}

/** `/dev/a[:/dev/inside][:permissions]`, or a name such as `vendor.example/gpu=all`. */
export const device: Option = (container, setting) => {
  const [path = "", ...rest] = setting.text.trim().split(":");
  const given = inOrder(/^[rwm]+$/.exec(rest.at(-1) ?? "")?.[0] ?? EVERY_PERMISSION);
  const name = posix.join(path, ".") + (given === EVERY_PERMISSION ? "" : `:${given}`);
  grantDevice(container, setting, path.startsWith("/") ? name : setting.text.trim());
};

/** `c 10:229 rwm`. */
export const deviceRule: Option = (container, setting) => {
  const rule = setting.text.trim().replace(/\s+/g, " ");
  grantDevice(container, setting, rule.replace(/(?<= )[rwm]+$/, inOrder));
};

/** What a request means when it leaves these out. */
const IMPLIED = ["driver=nvidia", "capabilities=gpu"];

/** `all`, `2` or `"device=0,1",capabilities=compute`, as `--gpus` takes it: one line of CSV. */
export const gpus: Option = (container, setting) => {
  const fields = [...setting.text.matchAll(/"([^"]*)"|[^,]+/g)].flatMap(([field, quoted]) => {
    const [key, values] = splitOnce((quoted ?? field).trim(), "=");
    return values?.split(",").map((value) => `${key}=${value.trim()}`) ?? `count=${key}`;
  });
  const isChoice = (field: string) => /^(?:count|device)=/.test(field);
  const chosen = fields.filter(isChoice).map((field) => field.replace(/^count=(?:all|-1)$/, "all"));
  const others = fields.filter((field) => !isChoice(field) && !IMPLIED.includes(field)).sort();
  for (const which of chosen.length > 0 ? chosen : ["count=1"])
    grantDevice(container, setting, `gpu:${[which, ...new Set(others)].join(",")}`);
};
