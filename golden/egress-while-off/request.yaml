title: a request rule while egress is off
template: local-default
change:
  set:
    trustEnvelope.allowedRequests:
      - { host: api.example.com, methods: [GET] }
expect: [egress-while-off]
