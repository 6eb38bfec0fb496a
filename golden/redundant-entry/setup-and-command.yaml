title: one host for both set-up and the command
template: local-default
change:
  set:
    setup.run: npm ci
    setup.allowedEgressDomains: [packages.example]
    trustEnvelope.allowNetworkEgress: true
    trustEnvelope.notes: The job calls a remote service.
    trustEnvelope.allowedEgressDomains: [packages.example]
  approve: [egress:packages.example]
expect: []
