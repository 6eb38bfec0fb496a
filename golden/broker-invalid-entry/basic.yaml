title: the basic scheme with its username
template: local-default
change:
  set:
    trustEnvelope.allowNetworkEgress: true
    trustEnvelope.notes: The job calls a remote service.
    trustEnvelope.allowedEgressDomains: [api.example.com]
    trustEnvelope.brokeredSecrets:
      - { name: API_KEY, hosts: [api.example.com], scheme: basic, username: bot }
  approve:
    - egress:api.example.com
    - broker:API_KEY@api.example.com
expect: []
