title: one agent with the network, and one without
audit: true
change:
  write:
    .codex/config.toml: |
      sandbox_mode = "workspace-write"
      sandbox_workspace_write.network_access = true
    .cursor/sandbox.json: |
      { "type": "workspace_readwrite" }
expect: [audit-agent-mismatch]
