title: the registry, writable
template: local-default
change:
  set:
    trustEnvelope.allowHostMounts: true
    trustEnvelope.writableMounts: [./templates]
  approve: [mount:rw:./templates]
expect:
  - rule: mount-self-writable
    subject: mount:rw:./templates
