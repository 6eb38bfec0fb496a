title: set-up's hosts, which need no switch
template: local-default
change:
  set:
    setup.run: npm ci
    setup.allowedEgressDomains: [packages.example]
  approve: [setup:egress:packages.example]
expect: []
