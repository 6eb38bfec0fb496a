title: a glob in cachePaths
template: local-default
change:
  set:
    setup.run: npm ci
    setup.cacheKey: [package-lock.json]
    setup.cachePaths: ["packages/*/node_modules"]
expect: [setup-invalid-path]
