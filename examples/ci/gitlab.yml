# Add this to .gitlab-ci.yml. docs/ci.md says what it expects.
audit:
  image: python:3.12-slim
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    AUDIT_CACHE: .audit-cache  # GitLab caches only what is inside the project's folder.
    AUDIT_CACHE_GB: "2"
  cache:
    key: audit
    paths: [.audit-cache/]
    when: always
  before_script:
    - apt-get update
    - apt-get install -y git libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0 fonts-dejavu-core
    - pip install -r requirements-audit.txt
  script:
    - audit run lookup.yaml --junit gates.xml || case $? in 1|3) test -s gates.xml ;; *) exit 1 ;; esac
  artifacts:
    when: always
    paths: [reports/]
    reports:
      junit: gates.xml

gate:
  image: python:3.12-slim
  rules:
    - if: $CI_COMMIT_TAG
  before_script:
    - apt-get update
    - apt-get install -y git
    - pip install -r requirements-audit.txt
  script:
    - audit gate
