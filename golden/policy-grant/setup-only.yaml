title: a host for the command, where only set-up may have any
template: local-default
change:
  set:
    trustEnvelope.allowNetworkEgress: true
    trustEnvelope.notes: The job calls a remote service.
    trustEnvelope.allowedEgressDomains: [packages.example]
  approve: [egress:packages.example]
  config:
    policy: { grants: ["setup:egress:*"] }
expect: [policy-grant]
