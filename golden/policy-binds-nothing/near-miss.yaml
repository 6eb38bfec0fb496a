title: agentSettings with a list of grants
template: e2b-default
change:
  config:
    policy: { agentSettings: true, grants: ["egress:*", "cap:*", "gap:*", root] }
expect: []
