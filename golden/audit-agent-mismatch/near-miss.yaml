title: two agents that differ only in their defaults
audit: true
change:
  write:
    .codex/config.toml: |
      sandbox_mode = "workspace-write"
    .cursor/sandbox.json: |
      { "type": "workspace_readwrite" }
expect: []
