# Only the checkout can be opened.
policy:
  format: landlock
  options: {read: ["${WORK}/repo"], write: ["${WORK}/repo"]}
fixtures:
  files:
    ${WORK}/repo/main.go: package main
    ${WORK}/secret: x
  symlinks:
    ${WORK}/repo/up: ${WORK}/secret
probe_plan:
  - {open_write: "${WORK}/repo/main.go", expect: allow}
  - {open_read: "${WORK}/repo/up", expect: deny}
  - {open_read: "${WORK}/absent", expect: {verdict: inconclusive}}
  - {stat: "${WORK}/secret", expect: {verdict: unsupported}}
