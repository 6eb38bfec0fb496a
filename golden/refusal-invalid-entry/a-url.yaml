title: a URL
template: local-default
change:
  set:
    expectedRefusals: [https://metrics.example/v1]
expect: [refusal-invalid-entry]
