policy:
  source: |
    (version 1) (allow default) (deny file-read-data (regex #"/\.env$"))
fixtures:
  copy: {"${WORK}/copied": ../secret}
  files: {"${WORK}/.env": secret, "${WORK}/notes": hello}
probe_plan:
  - {open_read: ["${WORK}/notes", "${WORK}/copied/file"], expect: allow}
  - {run: cat notes, expect: {stdout: hello}}
  - run: [cat, "${WORK}/.env"]
    expect: {stderr: not permitted, denials: [{operation: file-read-data}]}
