title: the host's CA certificates, read-only
template: local-default
change:
  set:
    trustEnvelope.allowHostMounts: true
    trustEnvelope.readOnlyMounts: [/etc/ssl/certs]
  approve: [mount:ro:/etc/ssl/certs]
expect: []
