title: a Dockerfile in the folder, from a pinned image
template: local-default
change:
  set:
    runtime: docker
    baseImage:
      dockerfile: Dockerfile
  write:
    Dockerfile: |
      FROM debian@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
expect: []
