policy:
  file: ../policies/base.sb
  params: {SECRET: "${WORK}/secret"}
fixtures:
  files: {"${WORK}/secret": x}
matrix:
  narrow: {runner: standard}
  moved: {runner: {id: standard}, params: {SECRET: "${WORK}/elsewhere"}}
probe_plan:
  - open_read: ${WORK}/secret
    expect: deny
    expect_in: {moved: allow}
