policy:
  source: |
    (version 1) (allow default) (deny file-read-data (regex #"/secret$"))
fixtures:
  files: {"${WORK}/secret": x}
matrix:
  narrow: {}
  wide: {policy: {source: (version 1) (allow default)}}
probe_plan:
  - open_read: ${WORK}/secret
    expect: deny
    expect_in: {wide: allow}
