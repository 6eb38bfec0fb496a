# Both always run, on the whole repository: pre-commit names no deleted file to a hook, and a
# verdict can rest on a gate, a parent or the config as much as on the file that changed.
- id: sandpact-validate
  name: sandpact validate
  description: Checks the staged sandbox templates against the rules, their gates and the policy.
  # pre-commit leaves untracked files in place, and an untracked gate must approve nothing.
  entry: sandpact-node validate --staged --changed
  language: node
  always_run: true
  pass_filenames: false
  stages: [pre-commit, pre-merge-commit, manual]
  minimum_pre_commit_version: 3.2.0

- id: sandpact-audit
  name: sandpact audit
  description: Checks what dev container, compose, Fly, E2B and Kubernetes files really grant.
  entry: sandpact-node audit
  language: node
  always_run: true
  pass_filenames: false
  stages: [pre-commit, pre-merge-commit, manual]
  minimum_pre_commit_version: 3.2.0
