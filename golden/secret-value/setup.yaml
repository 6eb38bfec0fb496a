title: a password in set-up's script
template: local-default
change:
  set:
    setup.run: ./fetch --password hunter2
expect: [secret-value]
