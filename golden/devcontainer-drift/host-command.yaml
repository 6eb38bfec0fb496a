title: a host command behind a closed envelope
template: e2b-default
change:
  set:
    runtime: devcontainer
  remove: [baseImage]
  write:
    devcontainer.json: |
      { "image": "agent:1", "containerUser": "agent", "workspaceMount": "",
        "runArgs": ["--cap-drop=ALL", "--network=none", "--cpus=1", "--memory=512m"], "initializeCommand": "make" }
expect:
  - rule: devcontainer-drift
    subject: host:command
