# Measures coverage, and on a pull request reports what the change did to it.
name: goldcov

on:
  pull_request:
  push:
    branches: [@BRANCHES@]

permissions:
  contents: read
  pull-requests: write

# Each push to a branch runs to its end, since later requests start from it.
concurrency:
  group: goldcov-${{ github.event.pull_request.number || github.sha }}
  cancel-in-progress: true

jobs:
#[partitions]
  shard:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [@SHARDS@]
    steps:
      @CHECKOUT@
      @ACTION@
          job: shard
          shard: ${{ matrix.shard }}
          shards: @COUNT@
          # args: --all-features

#[all]
  coverage:
#[partitions]
    needs: shard
    if: ${{ !cancelled() }}
#[all]
    runs-on: ubuntu-latest
    steps:
      @CHECKOUT@
          # The merge commit and its two parents, of which the first is the base.
          fetch-depth: 2
      @ACTION@
#[partitions]
          job: merge
#[whole]
          # args: --all-features
#[all]
          comment: always # or if-needed, or never
