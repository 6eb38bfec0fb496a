title: a folder beside the registry
template: local-default
change:
  set:
    trustEnvelope.allowHostMounts: true
    trustEnvelope.writableMounts: [./data]
  approve: [mount:rw:./data]
expect: []
