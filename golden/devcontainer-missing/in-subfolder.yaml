title: a file in the template's .devcontainer folder
template: e2b-default
change:
  set:
    runtime: devcontainer
  remove: [baseImage]
  write:
    .devcontainer/devcontainer.json: |
      { "image": "agent:1", "containerUser": "agent", "workspaceMount": "",
        "runArgs": ["--cap-drop=ALL", "--network=none", "--cpus=1", "--memory=512m"] }
expect: []
