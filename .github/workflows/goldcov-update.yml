# Updates the goldens on the chosen branch, and hands back a patch for `git apply`. It pushes nothing.
name: goldcov update

on: workflow_dispatch

permissions:
  contents: read

jobs:
  update:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: ./.github/actions/goldcov
        with:
          job: update
          # args: --all-features
