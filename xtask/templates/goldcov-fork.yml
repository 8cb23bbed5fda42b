# Comments on pull requests whose own job has a read-only token: those of forks and of Dependabot.
#
# This job can write, so it runs nothing of the request's. It checks out the default branch, treats
# the artifact's JSON as untrusted data, and asks GitHub for the request's number.
name: goldcov fork comment

on:
  workflow_run:
    workflows: [goldcov]
    types: [completed]

permissions:
  actions: read
  contents: read
  pull-requests: write

jobs:
  comment:
    if: >-
      github.event.workflow_run.event == 'pull_request' &&
      github.event.workflow_run.conclusion != 'cancelled' &&
      (github.event.workflow_run.head_repository.full_name != github.repository ||
      github.event.workflow_run.actor.login == 'dependabot[bot]')
    runs-on: ubuntu-latest
    steps:
      @CHECKOUT@
      @ACTION@
          job: fork
          comment: always # or if-needed
