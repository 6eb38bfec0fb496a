import { whyUnreadable } from "../../document/read.js";
import { messageOf, SandpactError } from "../../finding/error.js";
import { quote } from "../../finding/words.js";
import type { BootResult } from "../../generated/types.js";
import type { Selected } from "../../project/select.js";
import type { Template } from "../../registry/template.js";
import type { Machine } from "../../runtimes/driver.js";
import { logBoot, runLogPath } from "../run-log.js";
import { Heads } from "./commit.js";
import type { EvidenceFolder } from "./evidence-folder.js";
import { statementOf } from "./statement.js";
import { isSameVersion, repositoryOf, type Subject, versionOf } from "./subject.js";

/** Keeps each boot's result in the run log, and as evidence if that is asked for. */
export class Recorder {
  readonly #repositories = new Map<string, string>();
  readonly #heads = new Heads();

  constructor(
    selected: readonly Selected[],
    private readonly machine: Machine,
    private readonly evidence?: EvidenceFolder,
  ) {
    if (!evidence) return;
    const paths = new Map<string, string>();
    for (const { id, path } of selected.map(({ template }) => template.folder)) {
      if ((paths.get(id) ?? path) !== path) {
        const message = `two templates are named ${quote(id)}, and would share one file of evidence; boot them separately, each with its own --evidence folder`;
        throw new SandpactError("usage", message);
      }
      paths.set(id, path);
    }
    evidence.clear([...paths.keys()]);
  }

  /**
   * Notes what is about to be booted, since its files may change meanwhile, and gives what records
   * the result. `template` is undefined if the caller's version of it was refused.
   */
  begin(selected: Selected, template: Template | undefined) {
    const { evidence } = this;
    const version = template && versionOf(template);
    const subject: Subject = {
      repository: this.#repositoryOf(selected),
      asWritten:
        template === selected.template || isSameVersion(version, versionOf(selected.template)),
      ...version,
    };
    if (!evidence || !template || !version)
      return (result: BootResult) => this.#logged(result, subject);

    const commit = this.#heads.commitOf(selected, version);
    return (result: BootResult, imageId: string | null): BootResult => {
      const time = new Date().toISOString();
      const booted = {
        result,
        template,
        subject: { ...subject, ...version },
        time,
        commit,
        imageId,
      };
      try {
        evidence.write(result.template, statementOf(booted));
      } catch (failure) {
        const error = [result.error, messageOf(failure)].filter(Boolean).join("; ");
        return this.#logged({ ...result, verdict: "error", error }, subject);
      }
      return { ...this.#logged(result, subject), evidence: evidence.labelFor(result.template) };
    };
  }

  #repositoryOf({ project: { config } }: Selected): string {
    const repository = this.#repositories.get(config.root) ?? repositoryOf(config.root);
    this.#repositories.set(config.root, repository);
    return repository;
  }

  #logged(result: BootResult, subject: Subject): BootResult {
    try {
      logBoot(result, subject, this.machine);
      return result;
    } catch (error) {
      const note = `It was not logged to ${runLogPath(this.machine)}: ${whyUnreadable(error)}.`;
      return { ...result, notes: [...result.notes, note] };
    }
  }
}
