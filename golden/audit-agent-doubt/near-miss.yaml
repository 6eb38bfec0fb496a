title: a sandbox that must start
audit: true
change:
  config:
    policy:
      { agentSettings: true, grants: ["mount:ro:/", "mount:rw:.", "mount:rw:/tmp", "secret:*"] }
  write:
    .claude/settings.json: |
      { "sandbox": { "enabled": true, "failIfUnavailable": true } }
expect: []
