title: a cache with no key
template: local-default
change:
  set:
    setup.run: npm ci
    setup.cachePaths: [node_modules]
expect: [setup-cache-unkeyed]
