title: a slot where the policy allows only brokered secrets
template: local-default
change:
  set:
    trustEnvelope.allowNetworkEgress: true
    trustEnvelope.notes: The job calls a remote service.
    trustEnvelope.allowedEgressDomains: [api.example.com]
    trustEnvelope.secretSlots: [BOT_KEY]
    trustEnvelope.brokeredSecrets:
      - { name: API_KEY, hosts: [api.example.com] }
  approve:
    - egress:api.example.com
    - secret:BOT_KEY
    - broker:API_KEY@api.example.com
  config:
    policy:
      grants: [egress:*, broker:*]
expect:
  - rule: policy-grant
    subject: secret:BOT_KEY
