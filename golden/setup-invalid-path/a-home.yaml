title: a cache outside the workspace
template: local-default
change:
  set:
    setup.run: npm ci
    setup.cacheKey: [package-lock.json]
    setup.cachePaths: [~/.npm]
expect: [setup-invalid-path]
