title: a brokered secret is set in env
template: local-default
change:
  set:
    env.API_KEY: unused
    trustEnvelope.allowNetworkEgress: true
    trustEnvelope.notes: The job calls a remote service.
    trustEnvelope.allowedEgressDomains: [api.example.com]
    trustEnvelope.brokeredSecrets:
      - { name: API_KEY, hosts: [api.example.com] }
  approve:
    - egress:api.example.com
    - broker:API_KEY@api.example.com
expect: [secret-in-env]
