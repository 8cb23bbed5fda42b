include:
  - local: goldcov.gitlab-ci.yml

# The jobs of goldcov only join a pipeline that has another.
test:
  image: rust:latest
  script:
    - cd ./@ROOT@
    - cargo test --workspace
