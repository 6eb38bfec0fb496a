title: a path and all below it
template: local-default
change:
  set:
    trustEnvelope.allowNetworkEgress: true
    trustEnvelope.notes: The job calls a remote service.
    trustEnvelope.allowedRequests:
      - { host: api.example.com, methods: [GET], paths: [/repos/**] }
  approve:
    - request:GET:api.example.com/repos/**
expect: []
