import { holdsSecret } from "../../finding/secrets.js";
import { type Setting, secretNamed, type Tally } from "../setting.js";
import { tomlFormat } from "../toml-format.js";
import { flyLimits } from "./size.js";

const DEFAULT_PORT = 8080;

export const flyFormat = tomlFormat("fly", (top, tally) => {
  const cause = "by default, unless the image names another user";
  tally.grant({ kind: "root" }, top.place, cause, { byDefault: true });
  readServices(top, tally);
  readSecrets(top, tally);
  const configs = [top.get("machine_config"), top.get("experimental", "machine_config")];
  for (const config of configs) {
    if (config.isGiven)
      tally.unresolved(config.name, config.key, "since it can replace any setting of the machine");
  }
  const image = top.get("build", "image").text();
  const built = [
    top.get("build", "dockerfile").written ?? "Dockerfile",
    top.get("build", "ignorefile").written ?? ".dockerignore",
  ];
  return {
    fedBy: [...(image ? [] : built), ...configs.map(({ written }) => written)],
    runtime: "fly-machines",
    image,
    limits: flyLimits(top, tally),
  };
});

/** A grant names the port inside the machine, whichever public ports lead to it. */
function readServices(top: Setting, tally: Tally): void {
  const published = top
    .get("services")
    .oneOrMore()
    .filter((service) => service.get("ports").oneOrMore().length > 0);
  for (const service of [top.get("http_service"), ...published].filter(({ isGiven }) => isGiven)) {
    const setting = service.get("internal_port");
    const port = setting.isGiven ? setting.port() : DEFAULT_PORT;
    if (port)
      tally.grant(
        { kind: "ingress", name: String(port) },
        setting.place,
        `through ${service.name}`,
      );
  }
}

function readSecrets(top: Setting, tally: Tally): void {
  for (const [name, { key, written }] of top.get("env").entries()) {
    if (holdsSecret(name, written)) tally.grant(secretNamed(name), key, "written out under env");
  }
  for (const file of top.get("files").oneOrMore()) {
    const secret = file.get("secret_name");
    const name = secret.text();
    if (name) tally.grant(secretNamed(name), secret.place, "as a file in the machine");
  }
}
