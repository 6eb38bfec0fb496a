title: a ceiling on memory, which ssh does not limit
template: ssh-default
change:
  config:
    policy:
      limits:
        memoryMb: 65536
expect:
  - rule: policy-limit
    subject: limit:memoryMb
