title: a bare name
template: local-default
change:
  set:
    preinstalledTools: [{ name: node, fromHost: true }]
  approve: [tool:node]
expect: []
