title: a gap in requests, with the whole host approved
template: local-default
change:
  set:
    trustEnvelope.allowNetworkEgress: true
    trustEnvelope.notes: The job calls a remote service.
    trustEnvelope.allowedRequests:
      - { host: api.example.com, methods: [GET] }
    trustEnvelope.acceptedGaps:
      - { field: requests, reason: The runtime judges no path. }
  approve:
    - egress:api.example.com:443
    - gap:requests
expect: []
