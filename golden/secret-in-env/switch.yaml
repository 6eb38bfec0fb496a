title: a switch under a secret-like name
template: e2b-default
change:
  set:
    env.USE_AUTH: "false"
expect: []
