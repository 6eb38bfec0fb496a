title: a path is allowed only with its slash encoded
template: local-default
change:
  set:
    trustEnvelope.allowNetworkEgress: true
    trustEnvelope.notes: The job calls a remote service.
    trustEnvelope.allowedRequests:
      - { host: api.example.com, methods: [GET], paths: [/projects/acme%2Fapp] }
  approve:
    - request:GET:api.example.com/projects/acme%2Fapp
expect:
  - rule: request-encoded-slash
    subject: request:GET:api.example.com/projects/acme%2Fapp
