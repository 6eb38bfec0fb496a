title: the host is allowed on another port
template: local-default
change:
  set:
    trustEnvelope.allowNetworkEgress: true
    trustEnvelope.notes: The job calls a remote service.
    trustEnvelope.allowedEgressDomains: [api.example.com:8443]
    trustEnvelope.brokeredSecrets:
      - { name: API_KEY, hosts: [api.example.com] }
  approve:
    - egress:api.example.com:8443
    - broker:API_KEY@api.example.com
expect:
  - rule: broker-unreachable
    subject: api.example.com
