title: a path is allowed as sent and as decoded
template: local-default
change:
  set:
    trustEnvelope.allowNetworkEgress: true
    trustEnvelope.notes: The job calls a remote service.
    trustEnvelope.allowedRequests:
      - { host: api.example.com, methods: [GET], paths: [/projects/acme%2Fapp, /projects/acme/app] }
  approve:
    - request:GET:api.example.com/projects/acme%2Fapp
    - request:GET:api.example.com/projects/acme/app
expect: []
