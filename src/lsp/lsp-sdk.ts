// The build makes this a file of its own, so that no other command pays for the library.
export {
  CodeActionKind,
  createConnection,
  DiagnosticSeverity,
  DidChangeWatchedFilesNotification,
  LSPErrorCodes,
  ResponseError,
  TextDocumentSyncKind,
  TextDocuments,
  WatchKind,
} from "vscode-languageserver/node";
export { TextDocument } from "vscode-languageserver-textdocument";
