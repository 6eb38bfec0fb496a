title: a slot in set-up's script
template: local-default
change:
  set:
    setup.run: ./fetch "$FEED_TOKEN"
    trustEnvelope.secretSlots: [FEED_TOKEN]
  approve: [secret:FEED_TOKEN]
expect: [setup-secret]
