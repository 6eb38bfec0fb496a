export { type Checkout, findCheckout } from "../source/checkout.js";
export { checkBranchName, keepBranch } from "./branch.js";
export { captureWorkspace } from "./capture.js";
export { copyIn, copyOut } from "./copy.js";
export { mergeBranch } from "./merge.js";
export { sendWorkspace, type Workspace } from "./send.js";
export { tidyWorkspace } from "./store.js";
export type { Exec } from "./transport.js";
