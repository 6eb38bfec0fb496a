title: a path
template: local-default
change:
  set:
    preinstalledTools: [{ name: /opt/node/bin/node, fromHost: true }]
expect: [tool-host-name]
