title: two rules that overlap, where each part allows something more
template: local-default
change:
  set:
    trustEnvelope.allowNetworkEgress: true
    trustEnvelope.notes: The job calls a remote service.
    trustEnvelope.allowedRequests:
      - { host: api.example.com, methods: [GET], paths: [/a, /c] }
      - { host: api.example.com, methods: [GET, POST], paths: [/a, /b] }
  approve:
    - request:GET:api.example.com/a
    - request:GET:api.example.com/b
    - request:GET:api.example.com/c
    - request:POST:api.example.com/**
expect: []
