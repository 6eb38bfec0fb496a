import { expect, it } from "vitest";
import { CURES } from "./host.js";

const down = (socket: string) => `Cannot connect to the Docker daemon at unix://${socket}.`;

it.each([
  ["dial unix /var/run/docker.sock: connect: permission denied", "usermod -aG docker"],
  [down("/var/run/docker.sock"), "sudo systemctl start docker"],
  [down("/run/user/1000/docker.sock"), "systemctl --user start docker"],
  [down("/Users/a/.colima/default/docker.sock"), "Colima is not running"],
  [down("/Users/a/.docker/run/docker.sock"), "Docker Desktop is not running"],
  ['context "colima": context not found', "docker context use"],
])("has a cure for %s", (complaint, cure) => {
  expect(CURES.find(([symptom]) => symptom.test(complaint))?.[1]).toContain(cure);
});
