title: a hook in a file that says nothing of a sandbox
audit: true
change:
  write:
    .codex/config.toml: |
      [[hooks.Stop]]
      hooks = [{ type = "command", command = "notify-send done" }]
expect: []
