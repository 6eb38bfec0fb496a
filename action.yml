name: sandpact
description: Validate sandbox templates, and show what a change widens.

branding:
  icon: box
  color: orange

inputs:
  commands:
    description: Any of validate, audit and diff, with spaces between them.
    default: validate diff
  working-directory:
    description: The folder to run them in.
    default: .
  base:
    description: The branch or commit for diff. The default follows from the event.
    default: ""
  config:
    description: A file to use in place of the root's sandpact.yaml.
    default: ""
  max-warnings:
    description: Fail when a command has more warnings than this.
    default: ""
  upload-sarif:
    description: "true sends the findings to code scanning, which needs `security-events: write`, and in a private repository `actions: read`."
    default: "false"
  sarif-category:
    description: Tells this upload from others of the same commit.
    default: sandpact

outputs:
  sarif-file:
    description: The path of a SARIF file with all findings. It is empty if a command could not run.
    value: ${{ steps.check.outputs.sarif-file }}

runs:
  using: composite
  steps:
    # Only a source checkout has this script. The installed package is already built.
    - name: Build sandpact
      shell: bash
      run: |
        setup="$GITHUB_ACTION_PATH/scripts/setup.js"
        if [[ -f $setup ]]; then node "$setup"; fi

    - name: Check and report
      id: check
      shell: bash
      env:
        INPUT_COMMANDS: ${{ inputs.commands }}
        INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_MAX_WARNINGS: ${{ inputs.max-warnings }}
        INPUT_UPLOAD_SARIF: ${{ inputs.upload-sarif }}
      run: node "$GITHUB_ACTION_PATH/scripts/action.js"

    - name: Upload to code scanning
      if: inputs.upload-sarif == 'true' && steps.check.outputs.sarif-file != ''
      uses: github/codeql-action/upload-sarif@8aad20d150bbac5944a9f9d289da16a4b0d87c1e # v4.36.2
      with:
        sarif_file: ${{ steps.check.outputs.sarif-file }}
        checkout_path: ${{ steps.check.outputs.checkout || github.workspace }}
        category: ${{ inputs.sarif-category }}

    # Last, since a failure would skip the upload.
    - name: Give the verdict
      shell: bash
      env:
        EXIT_CODE: ${{ steps.check.outputs.exit-code }}
      run: exit "$EXIT_CODE"
