import { formatHostPath, parseHostPath } from "../../envelope/host-path.js";
import { Invalid } from "../../envelope/invalid.js";
import { holdsEngineSocket } from "../../envelope/sensitive-paths.js";
import { holdsSecret } from "../../finding/secrets.js";
import { type Setting, secretNamed, type Tally } from "../setting.js";
import type { Neighbours } from "./neighbours.js";
import { accountOf, type Pod, sharesNamespace } from "./pod.js";
import { type Resource, textAt } from "./resource.js";

const TOKEN = secretNamed("KUBERNETES_SERVICE_ACCOUNT_TOKEN");

/** What the pod is given: host paths, secrets and its service account's token. */
export function readStorage(pod: Pod, neighbours: Neighbours): void {
  const volumes = new Map(
    pod.spec
      .get("volumes")
      .items()
      .map((volume) => [volume.get("name").text(), volume]),
  );
  const unmounted = new Set(volumes.values());
  for (const container of pod.containers) {
    readEnvironment(container, pod.tally);
    for (const mount of container.get("volumeMounts").items()) {
      const volume = volumes.get(mount.get("name").text());
      if (!volume) continue;
      unmounted.delete(volume);
      readHostPath(volume, mount, pod.tally);
    }
  }
  // Whoever may add a container to the pod can mount these.
  for (const volume of unmounted) readHostPath(volume, undefined, pod.tally);
  for (const volume of volumes.values()) readSecretVolume(volume, pod.tally);
  readToken(pod, neighbours);
}

function readHostPath(volume: Setting, mount: Setting | undefined, tally: Tally): void {
  const source = volume.get("hostPath", "path");
  const text = source.text();
  if (text === undefined) return;
  const path = parseHostPath(`${text}/${mount?.get("subPath").text() ?? ""}`);
  if (path instanceof Invalid || !text.startsWith("/")) {
    source.doubt("an absolute path");
    return;
  }
  const cause = "through a hostPath volume";
  const mode = mount?.get("readOnly").flag() ? "ro" : "rw";
  const guestPath = mount?.get("mountPath").text();
  tally.grant({ kind: "mount", mode, path }, source.place, cause, { guestPath });
  const value = formatHostPath(path);
  if (holdsEngineSocket(path))
    tally.grant({ kind: "host", name: "engine-socket", value }, source.place, cause);
  if (path.segments[0] === "dev")
    tally.grant({ kind: "host", name: "device", value }, source.place, cause);
}

function readSecretVolume(volume: Setting, tally: Tally): void {
  const sources = volume.get("projected", "sources").items();
  const secrets = [
    volume.get("secret", "secretName"),
    ...sources.map((source) => source.get("secret", "name")),
    volume.get("csi", "volumeAttributes", "secretProviderClass"),
  ];
  for (const secret of secrets) {
    const name = secret.text();
    if (name) tally.grant(secretNamed(name), secret.place, "through a secret volume");
  }
  for (const token of sources.map((source) => source.get("serviceAccountToken"))) {
    if (token.isGiven) tally.grant(TOKEN, token.key, "through a projected volume");
  }
}

function readEnvironment(container: Setting, tally: Tally): void {
  for (const variable of container.get("env").items()) {
    const name = variable.get("name").text() ?? "";
    const { place } = variable.get("name");
    if (variable.get("valueFrom", "secretKeyRef").isGiven)
      tally.grant(secretNamed(name), place, "through secretKeyRef");
    else if (holdsSecret(name, variable.get("value").written))
      tally.grant(secretNamed(name), place, "through env");
  }
  for (const source of container.get("envFrom").items()) {
    const secret = source.get("secretRef", "name");
    const name = secret.text();
    const cause = "through envFrom, which passes every key of that Secret";
    if (name) tally.unresolved(`Secret/${name}`, secret.place, cause);
  }
}

function readToken(pod: Pod, { near, far }: Neighbours): void {
  const { spec, tally } = pod;
  // The controller sets it to false where it is left out, so the account has no say.
  if (pod.kind === "SandboxTemplate" && !spec.get("automountServiceAccountToken").isGiven) return;
  const name = accountOf(pod);
  const isOwn = (each: Resource) => each.kind === "ServiceAccount" && each.name === name;
  const automount = ({ node }: Resource) => tally.read(node).get("automountServiceAccountToken");
  const sure = near.filter((each) => isOwn(each) && sharesNamespace(pod, each));
  // Another account of that name may be the one that is applied last.
  const rivals = sure.length > 0 ? [...sure, ...far.filter(isOwn)] : [];
  const account =
    rivals.find((each) => textAt(each.node, "automountServiceAccountToken") !== "false") ?? sure[0];
  const own = spec.get("automountServiceAccountToken");
  const setting = account ? own.or(automount(account)) : own;
  const isMounted = setting.flag();
  if (isMounted) tally.grant(TOKEN, setting.place, "through automountServiceAccountToken");
  if (isMounted === undefined) {
    const cause = "by default, since automountServiceAccountToken is not false";
    tally.grant(TOKEN, spec.key, cause, { byDefault: true });
  }
}
