title: more memory than E2B's base has
template: e2b-default
change:
  set:
    compute.memoryMb: 4096
expect:
  - rule: runtime-limit
    subject: limit:memoryMb
