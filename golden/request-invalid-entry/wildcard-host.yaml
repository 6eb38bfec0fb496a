title: a wildcard for a host
template: local-default
change:
  set:
    trustEnvelope.allowNetworkEgress: true
    trustEnvelope.notes: The job calls a remote service.
    trustEnvelope.allowedRequests:
      - { host: "*.example.com", methods: [GET] }
expect: [request-invalid-entry]
