import type { Readable, Writable } from "node:stream";
import type { ClientCapabilities, TextDocumentIdentifier } from "vscode-languageserver";
import { printable } from "../finding/printable.js";
import { packageVersion } from "../package.js";
import { failureMessage } from "../report/failure.js";
import { diagnosticsOf } from "./diagnostics.js";
import { hoverAt } from "./hover.js";
import {
  CodeActionKind,
  createConnection,
  DidChangeWatchedFilesNotification,
  LSPErrorCodes,
  ResponseError,
  TextDocument,
  TextDocumentSyncKind,
  TextDocuments,
  WatchKind,
} from "./lsp-sdk.js";
import { type OpenFile, OpenFiles, pathOf } from "./open-files.js";
import { quickFixes } from "./quick-fixes.js";

/** A check waits this long for the next key. */
const PAUSE_MS = 150;

const WATCHERS = [
  { globPattern: "**/*.{yaml,yml,json,toml,md,rules}" },
  { globPattern: "**/{.env,.gitignore,*signers*,*Dockerfile*}" },
  // A deleted folder is reported by its own name alone.
  { globPattern: "**/*", kind: WatchKind.Delete },
];

interface Process {
  readonly cwd: string;
  readonly stdin: Readable;
  readonly stdout: Writable;
}

/** Serves one editor. The library ends the process, when told to or when the editor is gone. */
export function serve({ cwd, stdin, stdout }: Process): Promise<never> {
  const connection = createConnection(stdin, stdout);
  const documents = new TextDocuments(TextDocument);
  let client: ClientCapabilities = {};
  let folder = cwd;
  let current: OpenFiles | undefined;
  let pause: NodeJS.Timeout | undefined;

  function openFiles(): OpenFiles {
    current ??= new OpenFiles(folder, documents.all().flatMap(asOpenFile));
    return current;
  }

  /** Any file may bear on any other, so all that are open are checked again. */
  function changed(): void {
    current = undefined;
    clearTimeout(pause);
    pause = setTimeout(() => publish().catch(showFailure), PAUSE_MS);
  }

  async function publish(): Promise<void> {
    const files = openFiles();
    for (const file of files.all) {
      const diagnostics = await diagnosticsOf(files, file);
      if (files !== current) return;
      await connection.sendDiagnostics({ uri: file.uri, version: file.version, diagnostics });
    }
  }

  function showFailure(error: unknown): void {
    connection.window.showErrorMessage(`sandpact: ${printable(failureMessage(error))}`);
  }

  async function answer<Result>(
    { uri }: TextDocumentIdentifier,
    about: (files: OpenFiles, file: OpenFile) => Promise<Result>,
  ): Promise<Result | null> {
    try {
      const files = openFiles();
      const file = files.all.find((each) => each.uri === uri);
      return file ? await about(files, file) : null;
    } catch (error) {
      throw new ResponseError(LSPErrorCodes.RequestFailed, printable(failureMessage(error)));
    }
  }

  connection.onInitialize(({ capabilities, workspaceFolders, rootUri }) => {
    client = capabilities;
    folder = pathOf(workspaceFolders?.[0]?.uri ?? rootUri ?? "") ?? cwd;
    return {
      serverInfo: { name: "sandpact", version: packageVersion() },
      capabilities: {
        textDocumentSync: { openClose: true, change: TextDocumentSyncKind.Incremental, save: true },
        hoverProvider: true,
        codeActionProvider: { codeActionKinds: [CodeActionKind.QuickFix] },
      },
    };
  });
  connection.onInitialized(() => {
    if (client.workspace?.didChangeWatchedFiles?.dynamicRegistration)
      connection.client
        .register(DidChangeWatchedFilesNotification.type, { watchers: WATCHERS })
        .catch(showFailure);
  });
  connection.onDidChangeWatchedFiles(changed);
  documents.onDidChangeContent(changed);
  documents.onDidSave(changed);
  documents.onDidClose(({ document: { uri } }) => {
    changed();
    connection.sendDiagnostics({ uri, diagnostics: [] }).catch(showFailure);
  });
  connection.onHover(({ textDocument, position }) =>
    answer(textDocument, (files, file) => hoverAt(files, file, position)),
  );
  connection.onCodeAction(({ textDocument, range }) =>
    answer(textDocument, async (files, file) => {
      const showsDisabled = client.textDocument?.codeAction?.disabledSupport;
      const actions = await quickFixes(files, file, range);
      return actions.filter(({ disabled }) => showsDisabled || !disabled);
    }),
  );
  connection.onShutdown(() => clearTimeout(pause));

  documents.listen(connection);
  connection.listen();
  return new Promise(() => {});
}

function asOpenFile(document: TextDocument): OpenFile | [] {
  const { uri, version } = document;
  const path = pathOf(uri);
  return path === undefined ? [] : { uri, path, version, text: document.getText() };
}
