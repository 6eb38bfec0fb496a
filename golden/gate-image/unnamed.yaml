title: an image that no gate names
template: e2b-github
change:
  config:
    gates: { images: true }
  set:
    baseImage: { source: agent-v2 }
expect: [gate-image]
