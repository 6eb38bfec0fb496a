import type { Readable, Writable } from "node:stream";
import type { ClientCapabilities, TextDocumentIdentifier } from "vscode-languageserver";
import { printable } from "../finding/printable.js";
import { packageVersion } from "../package.js";
import { failureMessage } from "../report/failure.js";
import { hoverAt } from "./hover.js";
import {
  CodeActionKind,
  createConnection,
  DidChangeWatchedFilesNotification,
  FileChangeType,
  LSPErrorCodes,
  ResponseError,
  TextDocument,
  TextDocumentSyncKind,
  TextDocuments,
} from "./lsp-sdk.js";
import { type OpenFile, OpenFiles } from "./open-files.js";
import { Publisher } from "./publisher.js";
import { quickFixes } from "./quick-fixes.js";
import { Workspace } from "./workspace.js";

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
  let workspace = new Workspace(cwd);
  const publisher = new Publisher({
    openFiles: () => new OpenFiles(workspace.cwd, documents.all().flatMap(asOpenFile)),
    send: (diagnostics) => connection.sendDiagnostics(diagnostics),
    showFailure,
  });

  function asOpenFile(document: TextDocument): OpenFile | [] {
    const { uri, version } = document;
    const path = workspace.pathOf(uri);
    return path === undefined ? [] : { uri, path, version, text: document.getText() };
  }

  function showFailure(error: unknown): void {
    connection.window.showErrorMessage(`sandpact: ${printable(failureMessage(error))}`);
  }

  async function answer<Result>(
    { uri }: TextDocumentIdentifier,
    about: (files: OpenFiles, file: OpenFile) => Promise<Result>,
  ): Promise<Result | null> {
    try {
      const { files } = publisher;
      const file = files.all.find((each) => each.uri === uri);
      return file ? await about(files, file) : null;
    } catch (error) {
      throw new ResponseError(LSPErrorCodes.RequestFailed, printable(failureMessage(error)));
    }
  }

  connection.onInitialize(({ capabilities, workspaceFolders, rootUri }) => {
    client = capabilities;
    workspace = new Workspace(cwd, workspaceFolders?.map(({ uri }) => uri) ?? [rootUri ?? ""]);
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
        .register(DidChangeWatchedFilesNotification.type, { watchers: [{ globPattern: "**/*" }] })
        .catch(showFailure);
  });
  connection.onDidChangeWatchedFiles(({ changes }) => {
    for (const { uri, type } of changes) {
      const path = workspace.pathOf(uri);
      if (path) publisher.changedOnDisk(path, type === FileChangeType.Changed);
    }
  });
  documents.onDidChangeContent(({ document }) => publisher.edited(document.uri));
  documents.onDidSave(() => publisher.restart());
  documents.onDidClose(({ document: { uri } }) => {
    publisher.restart();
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
  connection.onShutdown(() => publisher.stop());

  documents.listen(connection);
  connection.listen();
  return new Promise(() => {});
}
