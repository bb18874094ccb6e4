name: Validate openclaw-bench reports
description: Passes a pull request only if it touches no report, or does nothing but add valid ones.

inputs:
  path:
    description: The checkout of the pull request's merge commit, made with a fetch depth of 2.
    default: .
  range:
    description: The commits to check, as BASE..HEAD.
    default: HEAD^1..HEAD

runs:
  using: composite
  steps:
    # The validator and its schemas come from the commit that this action is pinned to, never from the pull request.
    - name: Build the validator
      shell: bash
      working-directory: ${{ github.action_path }}/../../..
      run: cargo build --release --locked --no-default-features --target-dir "$RUNNER_TEMP/openclaw-bench"

    - name: Check the reports
      shell: bash
      working-directory: ${{ inputs.path }}
      env:
        RANGE: ${{ inputs.range }}
      run: |
        "$RUNNER_TEMP/openclaw-bench/release/openclaw-bench" validate --git-range="$RANGE" --format github
