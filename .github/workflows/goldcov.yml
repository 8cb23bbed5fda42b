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
    working-directory: ./

jobs:
  coverage:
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
            ./target/goldcov/base-runs
          key: goldcov-${{ github.event.pull_request.base.sha || github.sha }}
          restore-keys: goldcov-
      - run: cargo install --locked --path xtask cargo-goldcov
      - run: cargo goldcov coverage --setup $VERIFY
      - name: Comment
        if: ${{ !cancelled() && hashFiles('reports/comment.md') != '' }}
        run: cargo goldcov comment
        env:
          GITHUB_TOKEN: ${{ github.token }}
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: goldcov-reports
          path: ./reports
      - uses: actions/upload-artifact@v6
        if: ${{ failure() }}
        with:
          name: goldcov-failed-outputs
          path: ./target/goldcov/failed
          if-no-files-found: ignore
