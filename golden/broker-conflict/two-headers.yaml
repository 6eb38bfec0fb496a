title: two secrets for two headers of one host
template: local-default
change:
  set:
    trustEnvelope.allowNetworkEgress: true
    trustEnvelope.notes: The job calls a remote service.
    trustEnvelope.allowedEgressDomains: [api.example.com]
    trustEnvelope.brokeredSecrets:
      - { name: API_KEY, hosts: [api.example.com] }
      - { name: BOT_KEY, hosts: [api.example.com], header: x-bot }
  approve:
    - egress:api.example.com
    - broker:API_KEY@api.example.com
    - broker:BOT_KEY@api.example.com/x-bot
expect: []
