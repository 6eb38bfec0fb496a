title: every host
template: local-default
change:
  set:
    expectedRefusals: ["*"]
expect: [refusal-invalid-entry]
