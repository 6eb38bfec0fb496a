title: a hook's script in the writable project
audit: true
change:
  config:
    rules: { audit-agent-command: "off" }
  write:
    .codex/config.toml: |
      sandbox_mode = "workspace-write"
      [[hooks.Stop]]
      hooks = [{ type = "command", command = "sh tools/done.sh" }]
    tools/done.sh: |
      echo done
expect: [audit-agent-script]
