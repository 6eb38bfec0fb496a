title: a project that is read-only
audit: true
change:
  config:
    rules: { audit-agent-command: "off" }
  write:
    .codex/config.toml: |
      sandbox_mode = "read-only"
      [[hooks.Stop]]
      hooks = [{ type = "command", command = "sh tools/done.sh" }]
    tools/done.sh: |
      echo done
expect: []
