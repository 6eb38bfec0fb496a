# Plans are typed against the providers' SDKs. This finds out when a new release no longer fits them.
name: Newest SDKs

on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  typecheck:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - run: npm ci
      - name: Install the newest version of every optional peer, and of the types that Daytona keeps apart
        run: |
          mapfile -t peers < <(jq -r '.peerDependencies | keys[] + "@latest"' package.json)
          npm install --no-save --ignore-scripts --force "${peers[@]}"
      - run: npm run typecheck
