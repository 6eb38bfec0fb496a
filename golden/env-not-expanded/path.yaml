title: a PATH that builds on $PATH
template: local-default
change:
  set:
    env.PATH: /opt/tools/bin:$PATH
expect:
  - rule: env-not-expanded
    subject: PATH
