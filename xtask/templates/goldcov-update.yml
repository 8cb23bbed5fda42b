# Updates the goldens on the chosen branch, and hands back a patch for `git apply`. It pushes nothing.
name: goldcov update

on: workflow_dispatch

permissions:
  contents: read

jobs:
  update:
    runs-on: ubuntu-latest
    steps:
      @CHECKOUT@
      @ACTION@
          job: update
          # args: --all-features
