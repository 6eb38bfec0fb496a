title: a slot that only the command uses
template: local-default
change:
  set:
    setup.run: ./fetch "$HOME"
    trustEnvelope.secretSlots: [FEED_TOKEN]
  approve: [secret:FEED_TOKEN]
expect: []
