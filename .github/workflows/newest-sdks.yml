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
      - uses: actions/checkout@11d5960a326750d5838078e36cf38b85af677262 # v4.4.0
        with:
          persist-credentials: false
      - uses: actions/setup-node@49933ea5288caeca8642d1e84afbd3f7d6820020 # v4.4.0
        with:
          node-version: 24
      - run: npm ci
      - name: Install the newest version of every optional peer, and of the types that Daytona keeps apart
        run: |
          mapfile -t peers < <(jq -r '.peerDependencies | keys[] + "@latest"' package.json)
          npm install --no-save --ignore-scripts --force "${peers[@]}"
      - run: npm run typecheck
