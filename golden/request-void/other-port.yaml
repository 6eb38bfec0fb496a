title: the allowlist has the host on another port
template: local-default
change:
  set:
    trustEnvelope.allowNetworkEgress: true
    trustEnvelope.notes: The job calls a remote service.
    trustEnvelope.allowedEgressDomains: [api.example.com:22]
    trustEnvelope.allowedRequests:
      - { host: api.example.com, methods: [GET] }
  approve:
    - egress:api.example.com:22
    - request:GET:api.example.com/**
expect: []
