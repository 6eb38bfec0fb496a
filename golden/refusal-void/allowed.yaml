title: a host that is allowed
template: local-default
change:
  set:
    trustEnvelope.allowNetworkEgress: true
    trustEnvelope.notes: The job calls a remote service.
    trustEnvelope.allowedEgressDomains: [packages.example]
    expectedRefusals: [packages.example]
  approve: [egress:packages.example]
expect: [refusal-void]
