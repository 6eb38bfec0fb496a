title: the whole host in place of an approved request
template: local-default
change:
  set:
    trustEnvelope.allowNetworkEgress: true
    trustEnvelope.notes: The job calls a remote service.
    trustEnvelope.allowedEgressDomains: [api.example.com]
  approve:
    - request:GET:api.example.com/**
expect: [gate-unapproved, gate-unused]
