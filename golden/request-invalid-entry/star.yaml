title: a star inside a path
template: local-default
change:
  set:
    trustEnvelope.allowNetworkEgress: true
    trustEnvelope.notes: The job calls a remote service.
    trustEnvelope.allowedRequests:
      - { host: api.example.com, methods: [GET], paths: [/repos/*/issues] }
expect: [request-invalid-entry]
