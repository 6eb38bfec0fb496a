title: a request rule reaches the host
template: local-default
change:
  set:
    trustEnvelope.allowNetworkEgress: true
    trustEnvelope.notes: The job calls a remote service.
    trustEnvelope.allowedRequests:
      - { host: api.example.com, methods: [GET] }
    trustEnvelope.brokeredSecrets:
      - { name: API_KEY, hosts: [api.example.com] }
  approve:
    - request:GET:api.example.com/**
    - broker:API_KEY@api.example.com
expect: []
