title: a Dockerfile that starts from a tag
template: local-default
change:
  set:
    runtime: docker
    baseImage:
      dockerfile: Dockerfile
  write:
    Dockerfile: |
      FROM debian:13
expect:
  - rule: image-unpinned
    subject: debian:13
