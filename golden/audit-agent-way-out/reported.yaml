title: an excluded docker
audit: true
change:
  write:
    .claude/settings.json: |
      { "sandbox": { "enabled": true, "failIfUnavailable": true, "excludedCommands": ["docker"] } }
expect: [audit-agent-way-out]
