title: a secret beside a request rule for a storage host
template: local-default
change:
  set:
    trustEnvelope.allowNetworkEgress: true
    trustEnvelope.notes: The job calls a remote service.
    trustEnvelope.allowedRequests:
      - { host: storage.googleapis.com, methods: [PUT] }
    trustEnvelope.secretSlots: [API_KEY]
  approve:
    - request:PUT:storage.googleapis.com/**
    - secret:API_KEY
expect:
  - rule: secret-with-egress
    subject: egress:storage.googleapis.com
