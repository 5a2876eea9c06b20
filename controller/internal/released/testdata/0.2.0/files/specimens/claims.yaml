policy:
  source: |
    (version 1) (deny default) (allow file-read*)
    (allow file-write* (subpath (param "REPO")))
  params: {REPO: "${WORK}/repo"}
probe_plan:
  - never: network-outbound
  - never: file-write*
    outside: ["${WORK}/repo"]
