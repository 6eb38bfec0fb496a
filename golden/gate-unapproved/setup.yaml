title: a host that is approved only for set-up, given to the command
template: local-default
change:
  set:
    setup.run: npm ci
    setup.allowedEgressDomains: [packages.example]
    trustEnvelope.allowNetworkEgress: true
    trustEnvelope.notes: The job calls a remote service.
    trustEnvelope.allowedEgressDomains: [packages.example]
  approve: [setup:egress:packages.example]
expect: [gate-unapproved]
