title: a Dockerfile that is not there
template: local-default
change:
  set:
    runtime: docker
    baseImage:
      dockerfile: Dockerfile
expect:
  - rule: image-context
    subject: Dockerfile
