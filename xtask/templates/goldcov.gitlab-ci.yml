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
    - cargo install --locked --root .goldcov-tools @SOURCE@ cargo-goldcov
    - cargo install --locked --root .goldcov-tools cargo-llvm-cov
    - export PATH="$CI_PROJECT_DIR/.goldcov-tools/bin:$PATH"
  cache:
    key: goldcov
    paths: [.goldcov-tools, target/goldcov/base-runs]
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH

goldcov:
  extends: .goldcov
  script:
    - cargo goldcov coverage --setup || status=$?
    - if [ -f reports/comment.md ] && [ -n "$GITLAB_TOKEN" ]; then cargo goldcov comment; fi
    - exit "${status:-0}"
  artifacts:
    when: always
    paths: [reports, target/goldcov/failed]
    reports:
      coverage_report:
        coverage_format: cobertura
        path: reports/cobertura.xml

goldcov-update:
  image: rust:latest
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
      when: manual
      allow_failure: true
  script:
    - UPDATE_GOLDEN=force cargo test --workspace --no-fail-fast || status=$?
    - git add --all
    - git diff --cached --binary > goldens.patch
    - exit "${status:-0}"
  artifacts:
    when: always
    paths: [goldens.patch]
