title: agentSettings alone
template: e2b-default
change:
  config:
    policy: { agentSettings: true }
expect: [policy-binds-nothing]
