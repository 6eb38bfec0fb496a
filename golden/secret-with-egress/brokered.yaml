title: a brokered secret beside a storage host
template: local-default
change:
  set:
    trustEnvelope.allowNetworkEgress: true
    trustEnvelope.notes: The job calls a remote service.
    trustEnvelope.allowedEgressDomains: [api.example.com, storage.googleapis.com]
    trustEnvelope.brokeredSecrets:
      - { name: API_KEY, hosts: [api.example.com] }
  approve:
    - egress:api.example.com
    - egress:storage.googleapis.com
    - broker:API_KEY@api.example.com
expect: []
