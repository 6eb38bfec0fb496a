title: a path below another
template: local-default
change:
  set:
    trustEnvelope.allowNetworkEgress: true
    trustEnvelope.notes: The job calls a remote service.
    trustEnvelope.allowedRequests:
      - { host: api.example.com, methods: [GET], paths: [/repos/**, /repos/app] }
  approve:
    - request:GET:api.example.com/repos/**
expect:
  - rule: redundant-entry
    subject: request:GET:api.example.com/repos/app
