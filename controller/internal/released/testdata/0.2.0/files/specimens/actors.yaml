fixtures: {files: {"${WORK}/report": x}}
actors:
  - actor_id: picker
    sandbox: {mode: unapplied}
  - actor_id: app
    policy:
      source: |
        (version 1) (deny default)
        (allow file-read* (extension "com.apple.app-sandbox.read"))
phases:
  - actor_id: picker
    actions:
      - {issue: "${WORK}/report", as: report}
      - {transfer: report, to: app}
  - actor_id: app
    actions:
      - {open_read: "${WORK}/report", expect: deny}
      - {consume: report, expect: allow}
      - {open_read: "${WORK}/report", expect: allow}
      - {release: report}
      - {open_read: "${WORK}/report", expect: deny}
