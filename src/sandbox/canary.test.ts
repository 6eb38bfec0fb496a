import { expect, it } from "vitest";
import { parseCanary } from "./canary.js";

// Parsing only: nothing here opens a connection.
it.each([
  "http://169.254.0.1/",
  "http://0xa9fe0001/",
  "http://[fe80::1]/",
  "http://[::ffff:169.254.0.1]/",
  "http://metadata.test/",
])("refuses the link-local or metadata canary %s", (url) =>
  expect(() => parseCanary(url)).toThrow(/link-local or metadata/),
);

it.each(["canary.test", "ftp://canary.test", "https://user@canary.test", "http://*.test"])(
  "refuses %s, which is no plain URL",
  (url) => expect(() => parseCanary(url)).toThrow(/http or https URL/),
);

it.each(["https://canary.test/", "http://198.51.100.2:8080/", "http://127.0.0.1:8080/"])(
  "takes %s",
  (url) => expect(parseCanary(url).href).toBe(url),
);
