import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { onTestFinished } from "vitest";
import {
  type CodeAction,
  createMessageConnection,
  type Diagnostic,
  type FileChangeType,
  type Hover,
  type PublishDiagnosticsParams,
} from "vscode-languageserver/node";
import { TextDocument } from "vscode-languageserver-textdocument";
import { BIN } from "./cli.js";

/** A client of the real program, over its stdin and stdout. Files are named from `root`. */
export async function editorIn(root: string, args = ["--stdio"]) {
  const server = spawn(process.execPath, [BIN, "lsp", ...args], { cwd: root });
  const exited = once(server, "exit").then(([code]) => code);
  onTestFinished(() => void server.kill());
  const connection = createMessageConnection(server.stdout, server.stdin);
  const published = new Map<string, Diagnostic[]>();
  const documents = new Map<string, TextDocument>();
  let heard = () => {};
  connection.onNotification(
    "textDocument/publishDiagnostics",
    ({ uri, diagnostics }: PublishDiagnosticsParams) => {
      published.set(uri, diagnostics);
      heard();
    },
  );
  connection.listen();
  const capabilities = { textDocument: { codeAction: { disabledSupport: true } } };
  await connection.sendRequest("initialize", {
    processId: null,
    rootUri: pathToFileURL(root).href,
    capabilities,
  });

  const uriOf = (name: string) => pathToFileURL(join(root, name)).href;
  const documentOf = (name: string) => documents.get(name) as TextDocument;
  function notify(method: string, params: object) {
    published.clear();
    return connection.sendNotification(method, params);
  }
  function ask<Result>(method: string, name: string, word: string) {
    const document = documentOf(name);
    const position = document.positionAt(document.getText().lastIndexOf(word) + 1);
    return connection.sendRequest<Result>(`textDocument/${method}`, {
      textDocument: { uri: document.uri },
      position,
      range: { start: position, end: position },
      context: { diagnostics: [] },
    });
  }

  return {
    connection,
    exited,
    uriOf,
    documentOf,
    notify,
    /** Opens a file, or replaces its text. */
    async type(name: string, text = readFileSync(join(root, name), "utf8")) {
      const textDocument = { uri: uriOf(name), version: (documents.get(name)?.version ?? 0) + 1 };
      documents.set(name, TextDocument.create(textDocument.uri, "", textDocument.version, text));
      await (textDocument.version === 1
        ? notify("textDocument/didOpen", { textDocument: { ...textDocument, text } })
        : notify("textDocument/didChange", { textDocument, contentChanges: [{ text }] }));
    },
    /** Says what became of a file on disk. */
    saw: (name: string, type: FileChangeType) =>
      notify("workspace/didChangeWatchedFiles", { changes: [{ uri: uriOf(name), type }] }),
    close(name: string) {
      documents.delete(name);
      return notify("textDocument/didClose", { textDocument: { uri: uriOf(name) } });
    },
    /** What is published for a file after the last notification. */
    async diagnostics(name: string): Promise<Diagnostic[]> {
      const awaited = [name, ...documents.keys()].map(uriOf);
      while (!awaited.every((uri) => published.has(uri))) {
        await new Promise<void>((resolve) => {
          heard = resolve;
        });
      }
      return published.get(uriOf(name)) ?? [];
    },
    async hover(name: string, word: string): Promise<string | undefined> {
      return Object((await ask<Hover | null>("hover", name, word))?.contents).value;
    },
    fixes: (name: string, word: string) => ask<CodeAction[]>("codeAction", name, word),
  };
}
