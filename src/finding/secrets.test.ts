import { describe, expect, it } from "vitest";
import { holdsSecret, isSecretName } from "./secrets.js";

describe("a variable's name", () => {
  it.each([
    ...["SITE_COOKIE", "COOKIES", "COOKIE_SECRET", "DB_PW", "SMTP_PASS", "BASIC_AUTH"],
    ...["NPM_AUTH_TOKEN", "ALLOW_LIST_TOKEN", "AUTH_PROVIDER_SECRET"],
  ])("says that %s is a secret", (name) => {
    expect(isSecretName(name)).toBe(true);
  });

  it.each([
    ...["USE_IAM_AUTH", "DISABLE_AUTH", "SKIP_AUTH", "ENABLE_HTTP_BASIC_AUTH", "AUTH_MODE"],
    ...["PASSWORD_AUTH_METHOD", "ALLOW_PASSWORD_LOGIN", "API_KEY_HASH_ROUNDS", "AUTH_TIMEOUT"],
    ...["COOKIE_DOMAIN", "SESSION_COOKIE_SECURE", "SECURE_COOKIES", "PR_AUTHOR"],
  ])("says that %s is none", (name) => {
    expect(isSecretName(name)).toBe(false);
  });

  it("tells a cookie's name from its value", () => {
    const values = ["sid", "sid=9f8e7d6c5b4a"];
    expect(values.map((value) => holdsSecret("SESSION_COOKIE", value))).toEqual([false, true]);
  });
});
