title: not even a gate accepts it
template: local-default
change:
  set:
    trustEnvelope.acceptedGaps:
      - { field: brokering, reason: The runtime has no broker. }
  approve:
    - gap:brokering
expect: [broker-gap]
