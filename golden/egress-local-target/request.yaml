title: a request rule for the host's loopback
template: local-default
change:
  set:
    trustEnvelope.allowNetworkEgress: true
    trustEnvelope.notes: The job calls a remote service.
    trustEnvelope.allowedRequests:
      - { host: localhost:8443, methods: [GET], paths: [/a] }
expect: [egress-local-target]
