title: no excluded command
audit: true
change:
  write:
    .claude/settings.json: |
      { "sandbox": { "enabled": true, "failIfUnavailable": true, "excludedCommands": [] } }
expect: []
