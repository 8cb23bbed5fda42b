# Add to .gitlab-ci.yml:
#
#   include:
#     - local: goldcov.gitlab-ci.yml
#
# The comment needs a masked variable GITLAB_TOKEN: an access token with the `api` scope.

.goldcov:
  image: rust:latest
  variables:
    GIT_DEPTH: "0"
  before_script:
    - cd ./@ROOT@
    - cargo install --locked --root "$CI_PROJECT_DIR/.goldcov-tools" @SOURCE@ cargo-goldcov
    - cargo install --locked --root "$CI_PROJECT_DIR/.goldcov-tools" cargo-llvm-cov
    - export PATH="$CI_PROJECT_DIR/.goldcov-tools/bin:$PATH"
  cache:
    key: goldcov
    paths: [.goldcov-tools, "@ROOT@target/goldcov/base-runs"]
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH

#[partitions]
goldcov-shard:
  extends: .goldcov
  parallel: @COUNT@
  # The merged run fails in its place, after it has reported.
  allow_failure:
    exit_codes: 1
  script:
    - cargo goldcov coverage --setup --partition "$CI_NODE_INDEX/$CI_NODE_TOTAL" --out "target/shards/goldcov-shard-$CI_NODE_INDEX"
  artifacts:
    when: always
    paths: ["@ROOT@target/shards/*/coverage.json", "@ROOT@target/goldcov/failed"]

#[all]
goldcov:
  extends: .goldcov
#[whole]
  script:
    - cargo goldcov coverage --setup ${CI_MERGE_REQUEST_IID:+--verify --time 5m} || status=$?
#[partitions]
  needs: [goldcov-shard]
  script:
    - cargo goldcov coverage --setup ${CI_MERGE_REQUEST_IID:+--verify --time 5m} @FROM@ || status=$?
#[all]
    - if [ -f reports/comment.md ] && [ -n "$GITLAB_TOKEN" ]; then cargo goldcov comment; fi
    - exit "${status:-0}"
  artifacts:
    when: always
    paths: ["@ROOT@reports", "@ROOT@target/goldcov/failed"]
    reports:
      coverage_report:
        coverage_format: cobertura
        path: "@ROOT@reports/cobertura.xml"

goldcov-update:
  image: rust:latest
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
      when: manual
      allow_failure: true
  script:
    - cd ./@ROOT@
    - UPDATE_GOLDEN=force cargo test --workspace --no-fail-fast || status=$?
    - git add --all
    - git diff --cached --binary > "$CI_PROJECT_DIR/goldens.patch"
    - exit "${status:-0}"
  artifacts:
    when: always
    paths: [goldens.patch]
