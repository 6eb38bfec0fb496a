title: the next gate names the image
template: e2b-github
change:
  config:
    gates: { images: true }
  set:
    baseImage: { source: agent-v2 }
  write:
    trust-gate-v2.md: |
      ---
      template: e2b-github
      runtime: e2b
      approvedBy: "@acme/security"
      date: 2000-01-01
      image: agent-v2
      grants: [egress:api.github.com, secret:GH_TOKEN]
      ---
      The agent comments on pull requests.
expect: []
