title: a provider's key through the broker
template: local-default
change:
  set:
    trustEnvelope.allowNetworkEgress: true
    trustEnvelope.notes: The job calls a remote service.
    trustEnvelope.allowedEgressDomains: [api.example.com]
    trustEnvelope.brokeredSecrets:
      - { name: E2B_API_KEY, hosts: [api.example.com] }
  approve:
    - egress:api.example.com
    - broker:E2B_API_KEY@api.example.com
expect: [secret-provider-key]
