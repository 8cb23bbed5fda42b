# Add to .gitlab-ci.yml:
#
#   include:
#     - local: goldcov.gitlab-ci.yml
#
# The comment needs a variable GITLAB_TOKEN that is masked and not protected: an access token with the `api` scope.
#
# Every project has the stage `.post`, and GitLab makes no pipeline of that stage alone. So these jobs only join
# your pipelines, and never make one that could pass in their place.

.goldcov:
  stage: .post
  needs: []
  image: rust:latest
  variables:
    GIT_DEPTH: "0"
#[submodules]
    GIT_SUBMODULE_STRATEGY: recursive
#[all]
    CARGO_INCREMENTAL: "0"
    # More arguments for `coverage` and `cargo test`, such as --all-features.
    GOLDCOV_ARGS: ""
  before_script:
#[lfs]
    - command -v git-lfs || (apt-get update && apt-get install -y git-lfs && git lfs install)
#[all]
    - cd ./@ROOT@
#[fetched]
    - export GOLDCOV_SOURCE=@SOURCE@ GOLDCOV_REVISION=@REVISION@
    - goldcov=$(mktemp -d)
    - git init --quiet "$goldcov"
    - git -C "$goldcov" fetch --quiet --depth 1 "$GOLDCOV_SOURCE" "$GOLDCOV_REVISION"
    - git -C "$goldcov" checkout --quiet FETCH_HEAD
#[vendored]
    - goldcov="$CI_PROJECT_DIR/@VENDORED@"
#[all]
    - export PATH="$PWD/target/goldcov/tools/bin:$PATH"
  after_script: []
  cache:
    - key: goldcov-$CI_JOB_NAME_SLUG
      paths: ["@ROOT@target/goldcov/tools", "@ROOT@target/goldcov/build", "@ROOT@target/goldcov/verify/build"]
      when: always
    # This one is only data, so a protected branch can share it with the requests.
    - key: goldcov-base
      paths: ["@ROOT@target/goldcov/base-runs"]
      unprotect: true
      when: always
  rules:
#[request-pipelines]
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
#[all]
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH

#[partitions]
goldcov-shard:
  extends: .goldcov
  parallel: @COUNT@
  # The merged run fails in its place, after it has reported.
  allow_failure:
    exit_codes: 1
  script:
    - bash "$goldcov/scripts/install" into . target/goldcov/tools
    - cargo goldcov coverage --setup --partition "$CI_NODE_INDEX/$CI_NODE_TOTAL" --out "target/shards/$CI_NODE_INDEX" $GOLDCOV_ARGS
  artifacts:
    when: always
    paths: ["@ROOT@target/shards/*/coverage.json", "@ROOT@target/goldcov/failed"]

#[all]
goldcov:
  extends: .goldcov
#[partitions]
  needs: [goldcov-shard]
#[all]
  script:
    - bash "$goldcov/scripts/install" into . target/goldcov/tools
    - request=${CI_MERGE_REQUEST_IID:-$CI_OPEN_MERGE_REQUESTS}
    - if [ "$CI_COMMIT_BRANCH" = "$CI_DEFAULT_BRANCH" ]; then request=; fi
#[whole]
    - cargo goldcov coverage --setup ${request:+--verify --time 5m} $GOLDCOV_ARGS || status=$?
#[partitions]
    - cargo goldcov coverage --setup ${request:+--verify --time 5m} @FROM@ || status=$?
#[all]
    - |
      if [ -z "$request" ]; then
        echo "No comment, since this commit is in no merge request."
      elif [ ! -f reports/coverage.json ]; then
        echo "No comment, since there is no report. The error above says why."
      elif [ -z "$GITLAB_TOKEN" ]; then
        echo "No comment, since GITLAB_TOKEN is not set. A protected variable, which is the default, does not reach this pipeline."
      else
        cargo goldcov comment
      fi
    - exit "${status:-0}"
  artifacts:
    when: always
    paths: ["@ROOT@reports", "@ROOT@target/goldcov/failed"]
    reports:
      coverage_report:
        coverage_format: cobertura
        path: "@ROOT@reports/cobertura.xml"

goldcov-update:
  extends: .goldcov
  when: manual
  allow_failure: true
  cache: []
  script:
    - bash "$goldcov/scripts/update-goldens" "$CI_PROJECT_DIR/goldens.patch" $GOLDCOV_ARGS
  artifacts:
    when: always
    paths: [goldens.patch]
