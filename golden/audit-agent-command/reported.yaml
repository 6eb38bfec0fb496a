title: a hook beside a sandbox
audit: true
change:
  write:
    .codex/config.toml: |
      sandbox_mode = "workspace-write"
      [[hooks.Stop]]
      hooks = [{ type = "command", command = "notify-send done" }]
expect: [audit-agent-command]
