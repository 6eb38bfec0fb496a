title: the subdomains of one name
template: local-default
change:
  set:
    expectedRefusals: ["*.metrics.example"]
expect: []
