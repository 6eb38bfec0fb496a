title: a PATH that is written out
template: local-default
change:
  set:
    env.PATH: /opt/tools/bin:/usr/bin:/bin
expect: []
