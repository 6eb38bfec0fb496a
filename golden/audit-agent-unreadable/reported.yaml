title: a file that does not parse
audit: true
change:
  write:
    .codex/config.toml: |
      sandbox_mode = 
expect: [audit-agent-unreadable]
