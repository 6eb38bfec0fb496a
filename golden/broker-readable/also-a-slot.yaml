title: a brokered secret that is still a slot
template: local-default
change:
  set:
    trustEnvelope.allowNetworkEgress: true
    trustEnvelope.notes: The job calls a remote service.
    trustEnvelope.allowedEgressDomains: [api.example.com]
    trustEnvelope.secretSlots: [API_KEY]
    trustEnvelope.brokeredSecrets:
      - { name: API_KEY, hosts: [api.example.com] }
  approve:
    - egress:api.example.com
    - secret:API_KEY
expect:
  - rule: broker-readable
    subject: secret:API_KEY
