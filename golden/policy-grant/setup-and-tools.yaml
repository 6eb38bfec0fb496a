title: any host for set-up, and any tool
template: local-default
change:
  set:
    setup.run: npm ci
    setup.allowedEgressDomains: [packages.example]
    preinstalledTools: [{ name: node, fromHost: true }]
  approve: [setup:egress:packages.example, tool:node]
  config:
    policy: { grants: ["setup:egress:*", "tool:*"] }
expect: []
