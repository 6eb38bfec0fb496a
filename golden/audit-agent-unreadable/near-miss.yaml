title: an empty file
audit: true
change:
  write:
    .codex/config.toml: |
      # Nothing yet.
expect: []
