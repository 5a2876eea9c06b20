policy:
  source: |
    (version 1)
    (allow default)
    (deny file-read-data (require-all (subpath (param "WORK")) (require-not (require-entitlement "org.example.read"))))
runner: {mode: byoxpc, service: org.example.demo, required_entitlements: [org.example.read]}
fixtures:
  files: {"${WORK}/secret": x}
probe_plan:
  - {open_read: "${WORK}/secret", expect: allow}
