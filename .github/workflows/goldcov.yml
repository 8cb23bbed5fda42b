# Measures coverage, and on a pull request reports what the change did to it.
name: goldcov

on:
  pull_request:
  push:
    branches: [main, master]

permissions:
  contents: read
  pull-requests: write

# Each push to a branch runs to its end, since later requests start from it.
concurrency:
  group: goldcov-${{ github.event.pull_request.number || github.sha }}
  cancel-in-progress: true

jobs:
  coverage:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
          # The merge commit and its two parents, of which the first is the base.
          fetch-depth: 2
      - uses: ./.github/actions/goldcov
        with:
          # args: --all-features
          comment: always # or if-needed, or never
