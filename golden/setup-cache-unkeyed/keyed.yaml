title: a cache that follows the lock file
template: local-default
change:
  set:
    setup.run: npm ci
    setup.cacheKey: [package.json, package-lock.json]
    setup.cachePaths: [node_modules]
expect: []
