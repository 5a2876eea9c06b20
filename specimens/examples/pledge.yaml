policy:
  format: pledge
  promises: stdio rpath
  unveil:
    - {path: "${WORK}/public", permissions: r}
fixtures:
  files: {"${WORK}/public/a": x, "${WORK}/secret": x}
probe_plan:
  - {open_read: "${WORK}/public/a", expect: allow}
  - {open_read: "${WORK}/secret", expect: {verdict: deny, errno_name: ENOENT}}
  - {open_write: "${WORK}/public/a", expect: {verdict: deny, outcome: killed}}
  - pledge: stdio
  - {open_read: "${WORK}/public/a", expect: deny}
