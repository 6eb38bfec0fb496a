title: a host that only set-up may reach
template: local-default
change:
  set:
    setup.run: npm ci
    setup.allowedEgressDomains: [packages.example]
    expectedRefusals: [packages.example]
  approve: [setup:egress:packages.example]
expect: []
