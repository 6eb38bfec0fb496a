import { Command, Option } from "clipanion";
import type { GateReport } from "../../generated/types.js";
import { draftGate } from "../../operations/gate.js";
import type { Options } from "../../options.js";
import { styleFor } from "../../report/style.js";
import { gateText, signingText } from "../../report/templates.js";
import { wantsColor } from "../context.js";
import { ReportCommand } from "../report-command.js";

export class GateCommand extends ReportCommand<GateReport> {
  static override paths = [["gate"]];
  static override usage = Command.Usage({
    description: "Draft the approval file (gate) for a template's grants",
    details: `
      A grant is one permission, such as a host or a secret. A template with any grant cannot run
      until a gate approves it. Write the reason in the draft. A reviewer then names themselves in
      it, or signs it with \`--sign\`. To change an approval later, draft the next gate: \`diff\`
      fails an edit to an existing one.
    `,
    examples: [
      ["Draft a gate", "$0 gate pr-agent"],
      ["Approve the draft with a signature", "$0 gate pr-agent --sign ~/.ssh/id_ed25519"],
    ],
  });

  template = Option.String({ name: "TEMPLATE" });
  sign = Option.String("--sign", {
    description: "Sign with this SSH key, or the public key of one in ssh-agent",
  });

  protected readonly formats = { text: gateText };

  protected async report(options: Options) {
    if (this.sign === undefined) return draftGate(this.template, options);
    const { signGate } = await import("../../operations/sign-gate.js");
    const { stderr } = this.context;
    const style = styleFor(wantsColor(this.context, stderr, this.color));
    return signGate(this.template, {
      ...options,
      key: this.sign,
      onSigning: (signing) => stderr.write(signingText(signing, style)),
    });
  }
}
