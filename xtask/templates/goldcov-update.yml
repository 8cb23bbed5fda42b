# Updates the goldens on the chosen branch, and hands back a patch. It pushes nothing.
name: goldcov update

on: workflow_dispatch

permissions:
  contents: read

defaults:
  run:
    working-directory: ./@ROOT@

jobs:
  update:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: cargo test --workspace --no-fail-fast
        env:
          UPDATE_GOLDEN: force
      - name: Make the patch, for `git apply`
        if: ${{ !cancelled() }}
        run: |
          git add --all
          git diff --cached --binary > "$RUNNER_TEMP/goldens.patch"
          git diff --cached --stat
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: goldens-patch
          path: ${{ runner.temp }}/goldens.patch
