title: a slot moves to the broker under its old gate
template: local-default
change:
  set:
    trustEnvelope.allowNetworkEgress: true
    trustEnvelope.notes: The job calls a remote service.
    trustEnvelope.allowedEgressDomains: [api.example.com]
    trustEnvelope.brokeredSecrets:
      - { name: API_KEY, hosts: [api.example.com] }
  approve:
    - egress:api.example.com
    - secret:API_KEY
expect: []
