title: a URL among set-up's hosts
template: local-default
change:
  set:
    setup.run: npm ci
    setup.allowedEgressDomains: [https://packages.example]
expect: [egress-invalid-entry]
