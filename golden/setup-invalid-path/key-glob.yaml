title: a glob in cacheKey
template: local-default
change:
  set:
    setup.run: npm ci
    setup.cacheKey: ["**/package.json"]
    setup.cachePaths: [node_modules]
expect: []
