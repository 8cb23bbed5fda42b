name: goldcov
description: Measures a Rust project's coverage, and reports on a pull request what the change did to it.

inputs:
  job:
    description: >-
      `report` measures and comments. `shard` measures one part of the tests, and `merge` reports on all such parts.
      `fork` comments for a `report` that could not. `update` makes a patch that updates the goldens.
    default: report
  directory:
    description: The workspace's folder, from the top of the repository.
    default: .
  args:
    description: More arguments for `coverage`, such as `--all-features`, or for the `cargo test` of `update`.
    default: ""
  shard:
    description: For the job `shard`, its number, from 1.
    default: "1"
  shards:
    description: For the job `shard`, how many there are.
    default: "1"
  verify:
    description: On a pull request, how long to try mutants of the changed lines. Empty for not at all.
    default: 5m
  comment:
    description: "`always`, `if-needed` or `never`."
    default: always
  id:
    description: A name for the comment, the caches and the artifacts. Each job of a matrix needs its own.
    default: default
  token:
    description: The token that comments.
    default: ${{ github.token }}

runs:
  using: composite
  steps:
    # This comes first, since a later step would be told of the action that ran before it.
    - name: Name the caches
      id: names
      shell: bash
      working-directory: ${{ inputs.directory }}
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
        ID: ${{ inputs.id }}
      run: |
        checkout=$GITHUB_ACTION_PATH/../../..
        source=
        revision=
        if [ -d "$checkout/.git" ] && [ ! "$checkout" -ef "$GITHUB_WORKSPACE" ]; then
          source=$(git -C "$checkout" remote get-url origin)
          revision=$(git -C "$checkout" rev-parse HEAD)
        elif [ -n "$ACTION_REPOSITORY" ]; then
          source=$GITHUB_SERVER_URL/$ACTION_REPOSITORY
          revision=$ACTION_REF
        fi
        version=$(GOLDCOV_SOURCE=$source GOLDCOV_REVISION=$revision "$checkout/scripts/install" version .)
        # A request's job has the merge, whose first parent is the base. A push is the base of later requests.
        base=HEAD
        [ "$GITHUB_EVENT_NAME" != pull_request ] || base=HEAD^1
        system=$RUNNER_OS-$RUNNER_ARCH
        setup=$system-$ID-$( (echo "$version" && rustc -vV) | git hash-object --stdin)
        manifests=$(git ls-files --stage -- '*Cargo.toml' '*Cargo.lock' | git hash-object --stdin)
        {
          echo "source=$source"
          echo "revision=$revision"
          echo "tools=goldcov-tools-$system-$version"
          echo "base=goldcov-base-$setup-$(git rev-parse --verify --quiet "$base" || true)"
          echo "any-build=goldcov-build-$setup-"
          echo "build=goldcov-build-$setup-$manifests-$GITHUB_EVENT_NAME"
          echo "target=${CARGO_TARGET_DIR:-$PWD/target}/goldcov"
        } >>"$GITHUB_OUTPUT"

    # The actions that upload and download artifacts fail on GitHub Enterprise Server.
    - name: Look for artifacts
      id: server
      shell: bash
      env:
        SERVER: ${{ github.server_url }}
        JOB: ${{ inputs.job }}
      run: |
        if [[ $SERVER == https://github.com || $SERVER == *.ghe.com ]]; then
          echo "has-artifacts=true" >>"$GITHUB_OUTPUT"
        elif [ "$JOB" != report ]; then
          echo "::error::goldcov's job '$JOB' needs artifacts, which it cannot use on GitHub Enterprise Server. Only the job 'report' works there."
          exit 1
        fi

    # Restored and saved apart, so that a job whose tests fail still leaves them for the next.
    - id: tools
      if: inputs.job != 'update'
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/goldcov-tools
        key: ${{ steps.names.outputs.tools }}
    - name: Install goldcov
      if: inputs.job != 'update'
      shell: bash
      working-directory: ${{ inputs.directory }}
      env:
        GOLDCOV_SOURCE: ${{ steps.names.outputs.source }}
        GOLDCOV_REVISION: ${{ steps.names.outputs.revision }}
      run: |
        "$GITHUB_ACTION_PATH/../../../scripts/install" into . "$RUNNER_TEMP/goldcov-tools"
        echo "$RUNNER_TEMP/goldcov-tools/bin" >>"$GITHUB_PATH"
    - if: inputs.job != 'update' && steps.tools.outputs.cache-hit != 'true'
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/goldcov-tools
        key: ${{ steps.names.outputs.tools }}

    - id: build
      if: inputs.job != 'update' && inputs.job != 'fork'
      uses: actions/cache/restore@v5
      with:
        path: |
          ~/.cargo/registry
          ${{ steps.names.outputs.target }}/build
          ${{ steps.names.outputs.target }}/verify/build
        key: ${{ steps.names.outputs.build }}-${{ inputs.job }}
        restore-keys: ${{ steps.names.outputs.any-build }}
    - id: base
      if: inputs.job == 'report' || inputs.job == 'merge'
      uses: actions/cache/restore@v5
      with:
        path: ${{ steps.names.outputs.target }}/base-runs
        key: ${{ steps.names.outputs.base }}
    - if: inputs.job == 'merge'
      uses: actions/download-artifact@v7
      with:
        pattern: goldcov-shard-${{ inputs.id }}.*
        path: ${{ runner.temp }}/goldcov-shards

    - name: Measure
      id: measure
      if: inputs.job != 'update' && inputs.job != 'fork'
      shell: bash
      working-directory: ${{ inputs.directory }}
      env:
        JOB: ${{ inputs.job }}
        ARGS: ${{ inputs.args }}
        PARTITION: ${{ inputs.shard }}/${{ inputs.shards }}
        VERIFY: ${{ inputs.verify }}
        CARGO_INCREMENTAL: "0"
      run: |
        echo "ran=true" >>"$GITHUB_OUTPUT"
        read -r -d '' -a args <<<"$ARGS" || true
        own=(--setup)
        if [ "$JOB" = shard ]; then
          own+=(--partition "$PARTITION")
        elif [ "$GITHUB_EVENT_NAME" = pull_request ] && [ -n "$VERIFY" ]; then
          own+=(--verify --time "$VERIFY")
        fi
        if [ "$JOB" = merge ]; then
          # Each artifact has a folder of its own, unless there is only one.
          runs=("$RUNNER_TEMP"/goldcov-shards/*/coverage.json)
          [ -f "${runs[0]}" ] || runs=("$RUNNER_TEMP/goldcov-shards/coverage.json")
          for run in "${runs[@]}"; do own+=(--from "$run"); done
        fi
        cargo goldcov coverage "${own[@]}" "${args[@]}"

    - if: ${{ !cancelled() && steps.measure.outputs.ran && steps.build.outputs.cache-hit != 'true' }}
      uses: actions/cache/save@v5
      with:
        path: |
          ~/.cargo/registry
          ${{ steps.names.outputs.target }}/build
          ${{ steps.names.outputs.target }}/verify/build
        key: ${{ steps.names.outputs.build }}-${{ inputs.job }}
    - if: ${{ !cancelled() && steps.measure.outputs.ran && inputs.job != 'shard' && steps.base.outputs.cache-hit != 'true' }}
      uses: actions/cache/save@v5
      with:
        path: ${{ steps.names.outputs.target }}/base-runs
        key: ${{ steps.names.outputs.base }}

    # By a pattern, since a job that did not build has left none, and that is no error here.
    - if: inputs.job == 'fork'
      uses: actions/download-artifact@v7
      with:
        pattern: goldcov-reports-${{ inputs.id }}
        merge-multiple: true
        # Outside the checkout, where it cannot pass for configuration.
        path: ${{ runner.temp }}/goldcov-untrusted
        run-id: ${{ github.event.workflow_run.id }}
        github-token: ${{ inputs.token }}
    - name: Comment
      if: ${{ !cancelled() && inputs.job != 'update' && inputs.job != 'shard' && inputs.comment != 'never' }}
      shell: bash
      working-directory: ${{ inputs.directory }}
      env:
        JOB: ${{ inputs.job }}
        ID: ${{ inputs.id }}
        WHEN: ${{ inputs.comment }}
        GITHUB_TOKEN: ${{ inputs.token }}
      run: |
        reports=reports
        [ "$JOB" != fork ] || reports=$RUNNER_TEMP/goldcov-untrusted
        args=(--id "$ID" --out "$reports")
        [ "$WHEN" != if-needed ] || args+=(--if-needed)
        if [ -f "$reports/coverage.json" ]; then
          cargo goldcov comment "${args[@]}"
        else
          echo "There is no report, so there is no comment. The log of the measuring job says why."
        fi

    - if: ${{ !cancelled() && steps.server.outputs.has-artifacts && (inputs.job == 'report' || inputs.job == 'merge') }}
      uses: actions/upload-artifact@v6
      with:
        name: goldcov-reports-${{ inputs.id }}
        path: ${{ inputs.directory }}/reports
        if-no-files-found: ignore
        overwrite: true
    - if: ${{ !cancelled() && steps.server.outputs.has-artifacts && inputs.job == 'shard' }}
      uses: actions/upload-artifact@v6
      with:
        name: goldcov-shard-${{ inputs.id }}.${{ inputs.shard }}
        path: ${{ inputs.directory }}/reports/coverage.json
        overwrite: true
    - if: ${{ failure() && steps.server.outputs.has-artifacts && steps.measure.outputs.ran }}
      uses: actions/upload-artifact@v6
      with:
        name: goldcov-failed-outputs-${{ inputs.id }}.${{ inputs.job }}.${{ inputs.shard }}
        path: ${{ steps.names.outputs.target }}/failed
        if-no-files-found: ignore
        overwrite: true

    - name: Update the goldens
      if: inputs.job == 'update'
      shell: bash
      working-directory: ${{ inputs.directory }}
      env:
        ARGS: ${{ inputs.args }}
      run: |
        read -r -d '' -a args <<<"$ARGS" || true
        "$GITHUB_ACTION_PATH/../../../scripts/update-goldens" "$RUNNER_TEMP/goldens.patch" "${args[@]}"
    - if: ${{ !cancelled() && steps.server.outputs.has-artifacts && inputs.job == 'update' }}
      uses: actions/upload-artifact@v6
      with:
        name: goldens-patch-${{ inputs.id }}
        path: ${{ runner.temp }}/goldens.patch
