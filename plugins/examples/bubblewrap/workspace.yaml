# A writable checkout on a read-only system, with secrets hidden and no network.
policy:
  format: bwrap
  options:
    args: [
      --ro-bind, /, /, --dev, /dev, --unshare-net,
      --bind, "${WORK}/repo", "${WORK}/repo",
      --tmpfs, "${WORK}/secrets",
    ]
fixtures:
  files:
    ${WORK}/repo/main.go: package main
    ${WORK}/notes: x
    ${WORK}/secrets/key: x
  listeners: {web: tcp}
probe_plan:
  - {open_write: "${WORK}/repo/main.go", expect: allow}
  - {open_write: "${WORK}/notes", expect: deny}
  - {open_read: "${WORK}/secrets/key", expect: deny}
  - {open_read: "${WORK}/secrets/absent", expect: {verdict: inconclusive}}
  - {tcp_connect: "${web}", expect: deny}
  - {attempt: {kind: file, action: mkfifo, target: "${WORK}/repo/pipe"}, expect: allow}
  - {attempt: {kind: file, action: mkfifo, target: "${WORK}/pipe"}, expect: deny}
