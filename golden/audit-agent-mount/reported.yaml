title: a writable folder on the PATH
audit: true
change:
  write:
    .cursor/sandbox.json: |
      { "additionalReadwritePaths": ["~/.local/bin"] }
expect: [audit-agent-mount]
