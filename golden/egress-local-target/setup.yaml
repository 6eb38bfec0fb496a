title: the host's loopback for set-up
template: local-default
change:
  set:
    setup.run: npm ci
    setup.allowedEgressDomains: [localhost:4873]
expect: [egress-local-target]
