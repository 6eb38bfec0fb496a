title: three CPUs on E2B
template: e2b-default
change:
  set:
    baseImage.source: acme-large
    compute.cpu: 3
expect:
  - rule: runtime-limit
    subject: limit:cpu
