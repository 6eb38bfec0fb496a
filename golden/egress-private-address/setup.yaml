title: a private address for set-up
template: local-default
change:
  set:
    setup.run: npm ci
    setup.allowedEgressDomains: [10.0.0.5]
  approve: [setup:egress:10.0.0.5]
expect: [egress-private-address]
