title: a Dockerfile outside the folder
template: local-default
change:
  set:
    runtime: docker
    baseImage:
      dockerfile: ../Dockerfile
expect:
  - rule: image-context
    subject: ../Dockerfile
