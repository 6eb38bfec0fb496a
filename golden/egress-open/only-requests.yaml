title: request rules and no allowlist
template: local-default
change:
  set:
    trustEnvelope.allowNetworkEgress: true
    trustEnvelope.notes: The job calls a remote service.
    trustEnvelope.allowedRequests:
      - { host: api.example.com, methods: [GET] }
  approve:
    - request:GET:api.example.com/**
expect: []
