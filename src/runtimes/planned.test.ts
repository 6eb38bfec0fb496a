import { expect, it, onTestFinished } from "vitest";
import { folderWith } from "../../test/support/files.js";
import type { Grant } from "../envelope/grant.js";
import type { RuntimeName } from "../generated/types.js";
import { locatorFor, selectTemplate } from "../project/select.js";
import { withRuntime } from "../project/with-runtime.js";
import { RUNTIMES } from "./index.js";
import { planOf } from "./planned.js";

// No template can ask for it, so it stands for a kind that is newer than the runtimes.
const grant: Grant = { kind: "host", name: "device" };

function rowOn(runtime: RuntimeName, asked: readonly Grant[]) {
  const selected = selectTemplate(locatorFor({ cwd: folderWith() }), "local-default");
  const { template } = withRuntime(selected.template, runtime);
  const requested = asked.map((grant) => ({ grant, at: template.fields.place }));
  return planOf({ ...template, requested })?.promises.find(({ field }) => field === "capabilities");
}

it.each(Object.keys(RUNTIMES) as RuntimeName[])(
  "%s calls an unknown kind unsupported",
  (runtime) => {
    expect(rowOn(runtime, [])?.cause).toBeUndefined();
    expect(rowOn(runtime, [grant])).toMatchObject({
      status: "unsupported",
      reason: expect.stringContaining("it has no way to give host:device"),
      cause: grant,
    });
  },
);

it("leaves a kind to the runtime that handles it", () => {
  Object.assign(RUNTIMES.docker, { handles: ["host"] });
  onTestFinished(() => void Object.assign(RUNTIMES.docker, { handles: undefined }));
  expect(rowOn("docker", [grant])).toEqual(rowOn("docker", []));
});
