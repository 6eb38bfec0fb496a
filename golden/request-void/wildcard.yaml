title: a wildcard allows the rule's whole host
template: local-default
change:
  set:
    trustEnvelope.allowNetworkEgress: true
    trustEnvelope.notes: The job calls a remote service.
    trustEnvelope.allowedEgressDomains: ["*.example.com"]
    trustEnvelope.allowedRequests:
      - { host: api.example.com, methods: [GET] }
  approve:
    - egress:*.example.com
expect:
  - rule: request-void
    subject: api.example.com
