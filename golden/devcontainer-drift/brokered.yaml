title: the file reads a secret that the envelope only brokers
template: e2b-default
change:
  set:
    runtime: devcontainer
    trustEnvelope.brokeredSecrets:
      - { name: API_KEY, hosts: [api.example.com] }
  remove: [baseImage]
  approve: [broker:API_KEY@api.example.com]
  write:
    devcontainer.json: |
      { "image": "agent:1", "containerUser": "agent", "workspaceMount": "",
        "remoteEnv": { "API_KEY": "${localEnv:API_KEY}" },
        "runArgs": ["--cap-drop=ALL", "--network=none", "--cpus=1", "--memory=512m"] }
expect:
  - rule: devcontainer-drift
    subject: secret:API_KEY
  - broker-unreachable
  - runtime-unsupported
