title: a sidecar with a way out, beside a closed dev container
template: e2b-default
change:
  set:
    runtime: devcontainer
  remove: [baseImage]
  write:
    devcontainer.json: |
      { "dockerComposeFile": "compose.yaml", "service": "app" }
    compose.yaml: |
      services:
        app: { image: "agent:1", user: agent, cap_drop: [ALL], network_mode: none, cpus: 1, mem_limit: 512m }
        proxy: { image: "proxy:1", user: proxy, cap_drop: [ALL] }
expect:
  - rule: devcontainer-drift
    subject: egress:*
