# Measures coverage, and on a pull request reports what the change did to it.
name: goldcov

on:
  pull_request:
  push:
    branches: [main, master]

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: goldcov-${{ github.ref }}
  cancel-in-progress: true

env:
  # On a pull request, also try small bugs in the changed lines.
  VERIFY: ${{ github.event_name == 'pull_request' && '--verify --time 5m' || '' }}

defaults:
  run:
    working-directory: ./@ROOT@

jobs:
#[partitions]
  shard:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [@SHARDS@]
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: cargo install --locked @SOURCE@ cargo-goldcov
      - run: cargo goldcov coverage --setup --partition ${{ matrix.shard }}/@COUNT@
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: goldcov-shard-${{ matrix.shard }}
          path: ./@ROOT@reports/coverage.json
      - uses: actions/upload-artifact@v6
        if: ${{ failure() }}
        with:
          name: goldcov-failed-outputs-${{ matrix.shard }}
          path: ./@ROOT@target/goldcov/failed
          if-no-files-found: ignore

#[all]
  coverage:
#[partitions]
    needs: shard
    if: ${{ !cancelled() }}
#[all]
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          # The merge commit and its two parents, of which the first is the base.
          fetch-depth: 2
          persist-credentials: false
      - uses: actions/cache@v5
        with:
          path: |
            ~/.cargo/.crates.toml
            ~/.cargo/.crates2.json
            ~/.cargo/bin/cargo-goldcov
            ~/.cargo/bin/cargo-llvm-cov
            ./@ROOT@target/goldcov/base-runs
          key: goldcov-${{ github.event.pull_request.base.sha || github.sha }}
          restore-keys: goldcov-
      - run: cargo install --locked @SOURCE@ cargo-goldcov
#[whole]
      - run: cargo goldcov coverage --setup $VERIFY
#[partitions]
      - uses: actions/download-artifact@v7
        with:
          pattern: goldcov-shard-*
          path: ./@ROOT@target/shards
      - run: cargo goldcov coverage --setup $VERIFY @FROM@
#[all]
      - name: Comment
        if: ${{ !cancelled() && hashFiles('@ROOT@reports/comment.md') != '' }}
        run: cargo goldcov comment
        env:
          GITHUB_TOKEN: ${{ github.token }}
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: goldcov-reports
          path: ./@ROOT@reports
      - uses: actions/upload-artifact@v6
        if: ${{ failure() }}
        with:
          name: goldcov-failed-outputs
          path: ./@ROOT@target/goldcov/failed
          if-no-files-found: ignore
