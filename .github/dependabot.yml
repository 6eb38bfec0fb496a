version: 2

updates:
  # Every dependency is a development one, and many are bundled, so none of them is left out.
  - package-ecosystem: npm
    directory: /
    schedule:
      interval: weekly
    # A malicious release is usually withdrawn within days. Security updates do not wait.
    cooldown:
      default-days: 7
    groups:
      compatible:
        update-types: [minor, patch]
    ignore:
      # The types are those of the oldest Node that sandpact supports.
      - dependency-name: "@types/node"
        update-types: [version-update:semver-major]

  - package-ecosystem: github-actions
    directory: /
    schedule:
      interval: weekly
    cooldown:
      default-days: 7
    groups:
      actions:
        patterns: ["*"]
