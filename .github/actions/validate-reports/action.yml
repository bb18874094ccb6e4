name: Validate openclaw-bench reports
description: Passes a pull request only if it touches no report, or does nothing but add valid ones.

inputs:
  path:
    description: The checkout of the pull request's merge commit, made with a fetch depth of 2.
    default: .
  range:
    description: The commits to check, as BASE..HEAD.
    default: HEAD^1..HEAD
  sha256:
    description: The SHA-256 hash of the release's archive for this runner. Without it, the hash that the release states is used.
    default: ""

runs:
  using: composite
  steps:
    # The validator and its schemas come from the commit that this action is pinned to, never from the pull request.
    - name: Download the released validator
      id: release
      shell: bash
      working-directory: ${{ github.action_path }}/../../..
      env:
        REPOSITORY_URL: ${{ github.server_url }}/${{ github.action_repository }}
        REF: ${{ github.action_ref }}
        SHA256: ${{ inputs.sha256 }}
      run: |
        validator="$RUNNER_TEMP/openclaw-bench/release/openclaw-bench"
        bash .github/actions/validate-reports/download.sh "$validator"
        [ -x "$validator" ] || echo "absent=true" >>"$GITHUB_OUTPUT"

    - name: Name the validator by its sources
      id: sources
      if: steps.release.outputs.absent
      shell: bash
      working-directory: ${{ github.action_path }}/../../..
      run: |
        hash=$(find Cargo.toml Cargo.lock schema src testsets -type f -print0 | LC_ALL=C sort -z | xargs -0 sha256sum | sha256sum)
        echo "key=openclaw-bench-$RUNNER_OS-${ImageOS:-}-$RUNNER_ARCH-${hash%% *}" >>"$GITHUB_OUTPUT"

    - name: Restore the validator
      id: cache
      if: steps.release.outputs.absent
      uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        path: ${{ runner.temp }}/openclaw-bench/release/openclaw-bench
        key: ${{ steps.sources.outputs.key }}

    - name: Build the validator
      if: steps.release.outputs.absent && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      working-directory: ${{ github.action_path }}/../../..
      env:
        RUSTUP_TOOLCHAIN: 1.95.0
      run: |
        rustup toolchain install --profile minimal --no-self-update "$RUSTUP_TOOLCHAIN"
        cargo build --release --locked --no-default-features --target-dir "$RUNNER_TEMP/openclaw-bench"

    # Before the check, so that a pull request which fails it does not build again.
    - name: Save the validator
      if: steps.release.outputs.absent && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        path: ${{ runner.temp }}/openclaw-bench/release/openclaw-bench
        key: ${{ steps.sources.outputs.key }}

    - name: Check the reports
      shell: bash
      working-directory: ${{ inputs.path }}
      env:
        RANGE: ${{ inputs.range }}
      run: |
        "$RUNNER_TEMP/openclaw-bench/release/openclaw-bench" validate --git-range="$RANGE" --format github
