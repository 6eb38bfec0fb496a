title: a sandbox that falls back to none
audit: true
change:
  config:
    policy:
      { agentSettings: true, grants: ["mount:ro:/", "mount:rw:.", "mount:rw:/tmp", "secret:*"] }
  write:
    .claude/settings.json: |
      { "sandbox": { "enabled": true } }
expect: [audit-agent-doubt]
