title: a tool from the host
template: local-default
change:
  set:
    preinstalledTools: [{ name: node, fromHost: true }]
expect: [gate-unapproved]
