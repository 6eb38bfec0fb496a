title: Codex with full access
audit: true
change:
  write:
    .codex/config.toml: |
      sandbox_mode = "danger-full-access"
expect: [audit-agent-unsandboxed]
