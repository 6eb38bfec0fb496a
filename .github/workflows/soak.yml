# The soak tests take too long for every change. Each night's run has a seed of its own.
name: Soak

on:
  schedule:
    - cron: "43 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  soak:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    # The same machine as in ci.yml.
    container:
      image: node:20-bookworm
      options: --privileged --init
      volumes:
        - /tmp
    steps:
      - uses: actions/checkout@11d5960a326750d5838078e36cf38b85af677262 # v4.4.0
        with:
          persist-credentials: false
      - run: npm ci
      - shell: bash
        env:
          SANDPACT_SOAK_SEED: ${{ github.run_number }}
        run: |
          # shellcheck source=/dev/null
          source .ci/engines
          npm run test:soak
