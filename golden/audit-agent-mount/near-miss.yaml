title: a writable cache
audit: true
change:
  write:
    .cursor/sandbox.json: |
      { "additionalReadwritePaths": ["~/.cache/pip"] }
expect: []
