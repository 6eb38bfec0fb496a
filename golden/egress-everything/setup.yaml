title: every host for set-up
template: local-default
change:
  set:
    setup.run: npm ci
    setup.allowedEgressDomains: ["*"]
expect: [egress-everything]
