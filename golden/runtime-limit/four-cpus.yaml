title: four CPUs on an E2B template of your own
template: e2b-default
change:
  set:
    baseImage.source: acme-large
    compute.cpu: 4
expect: []
