title: settings that say nothing of a sandbox
audit: true
change:
  write:
    .claude/settings.json: |
      { "model": "opus" }
expect: []
