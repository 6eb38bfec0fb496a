title: two secrets for one header
template: local-default
change:
  set:
    trustEnvelope.allowNetworkEgress: true
    trustEnvelope.notes: The job calls a remote service.
    trustEnvelope.allowedEgressDomains: [api.example.com]
    trustEnvelope.brokeredSecrets:
      - { name: API_KEY, hosts: [api.example.com] }
      - { name: BOT_KEY, hosts: [api.example.com:443] }
  approve:
    - egress:api.example.com
    - broker:API_KEY@api.example.com
    - broker:BOT_KEY@api.example.com
expect:
  - rule: broker-conflict
    subject: broker:BOT_KEY@api.example.com
