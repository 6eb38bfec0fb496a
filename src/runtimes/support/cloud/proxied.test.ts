import { once } from "node:events";
import { createServer, get } from "node:https";
import { text } from "node:stream/consumers";
import { expect, it } from "vitest";
import { listening } from "../../../../test/support/proxy-scene.js";
import { createAuthority } from "../../../egress/authority.js";
import { agentFor, fetchFor } from "./proxied.js";

it("trusts a provider's certificate by the roots of --ca-file, and not by another's", async () => {
  const [company, other] = await Promise.all([createAuthority(), createAuthority()]);
  const identity = await company.issue("localhost");
  const server = createServer({ SNICallback: (_, done) => done(null, identity) }, (_, response) =>
    response.setHeader("connection", "close").end("hello"),
  );
  const url = `https://localhost:${await listening(server)}`;
  const machine = { env: {}, roots: [company.certificate] };
  expect(await (await fetchFor(machine)(url)).text()).toBe("hello");
  const [response] = await once(get(url, { agent: agentFor(url, machine) as never }), "response");
  expect(await text(response)).toBe("hello");
  await expect(fetchFor({ env: {}, roots: [other.certificate] })(url)).rejects.toMatchObject({
    cause: { code: "UNABLE_TO_VERIFY_LEAF_SIGNATURE" },
  });
});
