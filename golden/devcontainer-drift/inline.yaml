title: an inline copy that leaves the network on
template: e2b-default
change:
  set:
    runtime: devcontainer
    devcontainerJson:
      { image: "agent:1", containerUser: agent, workspaceMount: "", runArgs: [--cap-drop=ALL] }
  remove: [baseImage]
  write:
    devcontainer.json: |
      { "image": "agent:1", "containerUser": "agent", "workspaceMount": "",
        "runArgs": ["--cap-drop=ALL", "--network=none", "--cpus=1", "--memory=512m"] }
expect:
  - rule: devcontainer-drift
    subject: egress:*
