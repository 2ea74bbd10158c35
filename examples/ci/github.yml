# Save this as .github/workflows/audit.yml. docs/ci.md says what it expects.
name: Objective audit
on:
  pull_request:
  push:
    tags: ["v*"]
permissions:
  contents: read

jobs:
  audit:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    env:
      AUDIT_CACHE: .audit-cache
      AUDIT_CACHE_GB: "2"
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
          cache: pip
          cache-dependency-path: requirements-audit.txt
      - name: Install
        run: |
          sudo apt-get update
          sudo apt-get install -y libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0 fonts-dejavu-core
          pip install -r requirements-audit.txt
      - uses: actions/cache@v5
        with:
          path: .audit-cache
          key: audit-${{ github.run_id }}-${{ github.run_attempt }}  # A saved cache cannot be updated.
          restore-keys: audit-
      - name: Run the card
        run: |
          audit run lookup.yaml --junit gates.xml --markdown summary.md || case $? in 1|3) test -s gates.xml ;; *) exit 1 ;; esac
      - name: Show the verdict
        if: ${{ !cancelled() && hashFiles('summary.md') != '' }}
        run: cat summary.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v5
        if: ${{ !cancelled() }}
        with:
          name: audit
          include-hidden-files: true  # The archive's ledger is hidden.
          path: |
            reports/
            gates.xml

  gate:
    if: startsWith(github.ref, 'refs/tags/')
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
          cache: pip
          cache-dependency-path: requirements-audit.txt
      - name: Install
        run: pip install -r requirements-audit.txt
      - name: Check that every audit is decided
        run: audit gate
