title: a shell's start-up file, writable
template: local-default
change:
  set:
    trustEnvelope.allowHostMounts: true
    trustEnvelope.writableMounts: [~/.bashrc]
expect:
  - rule: mount-forbidden
    subject: mount:rw:~/.bashrc
