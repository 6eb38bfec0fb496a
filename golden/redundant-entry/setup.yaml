title: a host of set-up under its wildcard
template: local-default
change:
  set:
    setup.run: npm ci
    setup.allowedEgressDomains: ["*.packages.example", eu.packages.example]
  approve: ["setup:egress:*.packages.example"]
expect: [redundant-entry]
