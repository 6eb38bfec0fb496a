import { existsSync } from "node:fs";
import { expect, it } from "vitest";
import { type HostPath, parseHostPath } from "../../../envelope/host-path.js";
import { hostMountFlag, mountFlag } from "./mounts.js";

it("quotes each path as one field", () => {
  expect(mountFlag("bind", { source: '/a",b', target: "/c" }, "ro")).toBe(
    '--mount=type=bind,"source=/a"",b","target=/c",readonly',
  );
});

it.each(["/a\r\nb", "/a "])("refuses %j, which would be read as another path", (source) => {
  expect(() => mountFlag("bind", { source, target: "/c" }, "rw")).toThrow("cannot mount");
});

it.runIf(existsSync("/dev/pts"))(
  "refuses a read-only folder with a writable mount below it",
  () => {
    const mount = { path: parseHostPath("/dev") as HostPath, realPath: "/dev", guestPath: "/d" };
    expect(() => hostMountFlag({ ...mount, mode: "ro" })).toThrow("another file system");
    expect(hostMountFlag({ ...mount, mode: "rw" })).not.toContain("readonly");
  },
);
