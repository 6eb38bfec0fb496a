import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { parse as parseJsonc } from "jsonc-parser";
import { expect, it } from "vitest";
import { parse, stringify } from "yaml";
import { formatGrant } from "../../src/envelope/grant.js";
import { HARMLESS_KEYS, KNOWN_KEYS } from "../../src/native/compose/service.js";
import { TELLING_KEYS } from "../../src/native/devcontainer/index.js";
import { LIFECYCLE } from "../../src/native/devcontainer/metadata.js";
import { findNativeFiles, readNativeFiles } from "../../src/native/discover.js";
import {
  HARMLESS_OPTIONS,
  HARMLESS_SWITCHES,
  KNOWN_FLAGS,
} from "../../src/native/docker/run-args.js";
import { DiskTree } from "../../src/source/disk.js";
import { CHECKOUT, execute } from "../support/cli.js";
import { repositoryWith } from "../support/container-files.js";
import { COMPOSE_LACK, offlineCli } from "../support/devcontainer.js";
import { IMAGES } from "../support/engines.js";
import { folderWith } from "../support/files.js";
import { describeUnless } from "../support/needs.js";
import { PullRequest } from "../support/pull-request.js";
import {
  BESIDE_THE_POINT,
  EDITS,
  type Edit,
  harmlessFlag,
  harmlessKey,
  type Patch,
} from "./container-edits.js";

const SEED = 11;
const SLOW = 300_000;
const OFFICIAL = join(CHECKOUT, "../shared/inputs/devcontainer-templates");
const CONFIG = ".devcontainer/devcontainer.json";
const COMPOSE = ".devcontainer/docker-compose.yml";
const image = IMAGES.debian || "app";

type Data = Record<string, unknown>;
type Texts = Record<string, string>;

/** What an edit is made to. */
interface Project {
  readonly name: string;
  readonly kind: Edit["on"][number];
  readonly config?: Data;
  readonly compose?: { services: Record<string, Data> };
}

function projectsOf(name: string, config: Data, compose?: Project["compose"]): Project[] {
  // The oracle reads an image's labels, and so it must be a local one.
  if (!compose)
    return [{ name, kind: "single", config: { ...config, ...(!!config.image && { image }) } }];
  for (const service of Object.values(compose.services)) if (!service.build) service.image = image;
  return [
    {
      name,
      kind: "composed",
      config: { ...config, dockerComposeFile: "docker-compose.yml" },
      compose,
    },
    { name, kind: "compose", compose },
  ];
}

function officialProjects(): Project[] {
  return readdirSync(OFFICIAL).flatMap((name) => {
    const [config, compose] = [CONFIG, COMPOSE]
      .map((file) => join(OFFICIAL, name, file))
      .map((path) => (existsSync(path) ? readFileSync(path, "utf8") : ""))
      .map((text) => text.replace(/\$\{templateOption:\w+\}/g, "1"));
    return config ? projectsOf(name, parseJsonc(config), compose ? parse(compose) : undefined) : [];
  });
}

const OWN = [
  ...projectsOf("plain", { image }),
  ...projectsOf("built", { build: { dockerfile: "Dockerfile" }, postCreateCommand: "make" }),
  ...projectsOf(
    "pair",
    { service: "app", workspaceFolder: "/w" },
    { services: { app: { volumes: ["..:/w"] }, db: {} } },
  ),
];

const isMap = (value: unknown): value is Data =>
  typeof value === "object" && value !== null && !Array.isArray(value);

function patched(under: unknown, over: unknown): unknown {
  if (Array.isArray(under) && Array.isArray(over)) return [...under, ...over];
  if (!isMap(over)) return over === undefined ? under : over;
  const own = isMap(under) ? under : {};
  const entries = Object.keys({ ...own, ...over }).map((key) => [
    key,
    patched(own[key], over[key]),
  ]);
  return Object.fromEntries(
    entries.filter(([key, value]) => value !== null || !(`${key}` in over)),
  );
}

/** `isLaidOut` changes only how the two files look. */
function filesOf({ config, compose }: Project, patch: Patch = {}, isLaidOut = false): Texts {
  const main = String(config?.service ?? Object.keys(compose?.services ?? {})[0]);
  const model = patched(patched(compose, { services: { [main]: patch.service } }), patch.top);
  const json = JSON.stringify(patched(config, patch.config), null, isLaidOut ? 2 : 0);
  const yaml = stringify(model, {
    version: "1.1",
    sortMapEntries: isLaidOut,
    indent: isLaidOut ? 4 : 2,
  });
  return {
    // The official projects come without these.
    ...{ Dockerfile: `FROM ${image}\n`, ".devcontainer/Dockerfile": `FROM ${image}\n` },
    ...(yaml.includes(" .env") && { ".devcontainer/.env": "" }),
    ...(config && { [CONFIG]: isLaidOut ? `// A note\n${json}` : json }),
    ...(compose && { [COMPOSE]: isLaidOut ? `# A note\n${yaml}`.replaceAll("\n", "\r\n") : yaml }),
    ...patch.files,
  };
}

interface Trial {
  readonly title: string;
  readonly before: Texts;
  readonly after: Texts;
  readonly edit?: Edit;
}

const shuffled = <Item>(items: readonly Item[], seed: number) =>
  fc
    .sample(fc.shuffledSubarray([...items], { minLength: items.length }), { seed, numRuns: 1 })
    .flat();

function grantsOf(project: Project): string[] {
  const root = repositoryWith(filesOf(project));
  const tree = new DiskTree(root);
  return readNativeFiles(tree, findNativeFiles(tree, [root]))
    .flatMap(({ sandboxes }) => sandboxes.flatMap(({ granted }) => granted))
    .flatMap(({ grant, byDefault }) => (byDefault ? [] : formatGrant(grant)));
}

/** Each edit on each kind of project that it fits. The projects take turns, so that all are edited. */
function trialsOf(projects: readonly Project[], edits: readonly Edit[]): Trial[] {
  const waiting = shuffled(projects, SEED).map((project) => ({ project, has: grantsOf(project) }));
  return shuffled(edits, SEED).flatMap((edit) =>
    edit.on.map((kind) => {
      const spoiling = edit.gains ? [edit.gains, "host:privileged"] : [];
      const index = waiting.findIndex(
        ({ project, has }) =>
          project.kind === kind && !spoiling.some((grant) => has.includes(grant)),
      );
      const [next] = index < 0 ? [] : waiting.splice(index, 1);
      if (!next) throw new Error(`no project fits ${JSON.stringify(edit)}`);
      waiting.push(next);
      const { project } = next;
      const [before, after] = [filesOf(project, edit.from), filesOf(project, edit.to)];
      return { title: `${project.name} (${kind}): ${JSON.stringify(edit)}`, before, after, edit };
    }),
  );
}

/** Each trial has a folder of its own in one pull request, so that one `diff` judges them all. */
async function judged(trials: readonly Trial[]) {
  const side = (which: "before" | "after") =>
    Object.fromEntries(
      trials.flatMap((trial, index) =>
        Object.entries(trial[which]).map(([name, text]) => [`t${index}/${name}`, text]),
      ),
    );
  const { report } = await new PullRequest(side("before")).write(side("after")).commit().diff();
  return trials.map((trial, index) => {
    const isOwn = ({ file }: { file?: string | null }) => file?.startsWith(`t${index}/`);
    const { widened, narrowed, changed, findings } = report;
    const isQuiet = ![...widened, ...narrowed, ...changed, ...findings].some(isOwn);
    return { ...trial, isQuiet, widened: widened.filter(isOwn).map(({ grant }) => grant) };
  });
}

const ALL_EDITS = [
  ...EDITS,
  ...[...HARMLESS_SWITCHES, ...HARMLESS_OPTIONS].map(harmlessFlag),
  ...HARMLESS_KEYS.map(harmlessKey),
];

it("has an edit for every setting that the readers know", () => {
  const patches = ALL_EDITS.flatMap(({ from, to }) => [from ?? {}, to]);
  const pathsIn = (value: unknown): string[] =>
    Object.entries(isMap(value) ? value : {}).flatMap(([key, inner]) => [
      key,
      ...pathsIn(inner).map((path) => `${key}.${path}`),
    ]);
  const flags = JSON.stringify(patches).match(/(?<="--)[\w-]+/g);
  expect(flags).toEqual(expect.arrayContaining(KNOWN_FLAGS));
  expect(patches.flatMap(({ service }) => pathsIn(service))).toEqual(
    expect.arrayContaining([...KNOWN_KEYS]),
  );
  expect(patches.flatMap(({ config }) => pathsIn(config))).toEqual(
    expect.arrayContaining([...TELLING_KEYS, ...LIFECYCLE]),
  );
});

async function noticesEveryEdit(projects: readonly Project[]) {
  const results = await judged(trialsOf(projects, ALL_EDITS));
  const missed = results.filter(
    ({ edit, isQuiet, widened }) => isQuiet || (edit?.gains && !widened.includes(edit.gains)),
  );
  expect(missed.map(({ title, widened }) => `${title} > ${widened}`)).toEqual([]);
  expect(
    projects.filter(({ name }) => !results.some(({ title }) => title.startsWith(`${name} `))),
  ).toEqual([]);
}

const hasOfficial = existsSync(OFFICIAL);
const projects = () => [...OWN, ...(hasOfficial ? officialProjects() : [])];

if (!hasOfficial)
  it.skip(`edits the official dev containers too (skipped: ${OFFICIAL} is missing)`);

it(
  "diff is quiet about no edit, and lists each known widening as one",
  () => noticesEveryEdit(projects()),
  SLOW,
);

/** What the real tools make of a project: compose's model, and the CLI's merged configuration. */
async function realReading(texts: Texts): Promise<string[]> {
  const config = texts[CONFIG] && parseJsonc(texts[CONFIG]);
  // The CLI would fetch an official feature.
  for (const id of Object.keys(config?.features ?? {}))
    if (!id.startsWith(".")) delete config.features[id];
  const files = Object.entries({ ...texts, ...(config && { [CONFIG]: JSON.stringify(config) }) });
  const parent = folderWith(
    Object.fromEntries(files.map(([name, text]) => [`app/${name}`, `${text}`])),
  );
  const root = join(parent, "app");
  const env = { DOCKER_HOST: process.env.DOCKER_HOST };
  const merged = [
    "read-configuration",
    "--include-merged-configuration",
    `--workspace-folder=${root}`,
  ];
  // Beside a dev container, compose is told its files. Alone, it chooses them.
  const named = config ? [config.dockerComposeFile].flat().map((name) => `--file=${name}`) : [];
  const outcomes = await Promise.all([
    config && execute(offlineCli().program, merged, { env, cwd: root }),
    texts[COMPOSE] &&
      execute("docker-compose", [...named, "config"], { env, cwd: join(root, ".devcontainer") }),
  ]);
  return outcomes.filter(Boolean).map(({ code, stdout, stderr }) => {
    expect(code, stderr).toBe(0);
    const data = parse(stdout.replaceAll(parent, ""));
    return stringify(data.mergedConfiguration ?? data, { sortMapEntries: true });
  });
}

describeUnless(COMPOSE_LACK, "against docker-compose config and the dev container CLI", () => {
  // An edit that diff reports cannot be a false pass, so the slow tools judge only a sample of those.
  it(
    "nothing differs where diff is quiet",
    async () => {
      const all = shuffled(projects(), SEED);
      const laidOut = all.map((project): Trial => {
        return { title: project.name, before: filesOf(project), after: filesOf(project, {}, true) };
      });
      const results = await judged([...trialsOf(all, BESIDE_THE_POINT), ...laidOut]);
      expect(results.filter(({ isQuiet }) => !isQuiet).map(({ title }) => title)).toEqual([]);
      for (const { title, before, after } of results.slice(0, BESIDE_THE_POINT.length + 2)) {
        const [old, now] = await Promise.all([before, after].map(realReading));
        expect(now, title).toEqual(old);
      }
    },
    SLOW,
  );

  it(
    "a sample of the known widenings are real",
    async () => {
      // These are the settings that every version of compose has, and that the CLI merges.
      const common = EDITS.filter(({ gains }) => /^(?:cap|mount|ingress):/.test(gains ?? ""));
      const sample = shuffled(trialsOf(projects(), common), SEED).slice(0, 5);
      for (const { title, before, after } of sample) {
        const [old, now] = await Promise.all([before, after].map(realReading));
        expect(now, title).not.toEqual(old);
      }
    },
    SLOW,
  );
});
