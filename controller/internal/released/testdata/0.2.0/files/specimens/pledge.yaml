policy:
  format: pledge
  promises: stdio rpath
  execpromises: ""
  unveil: [{path: "${WORK}/shown", permissions: r}]
fixtures:
  files: {"${WORK}/shown": x, "${WORK}/hidden": y}
probe_plan:
  - {open_read: "${WORK}/shown", expect: allow}
  - {open_read: "${WORK}/hidden", expect: deny}
  - pledge: stdio
  - {open_read: "${WORK}/shown", expect: {verdict: deny, outcome: killed}}
