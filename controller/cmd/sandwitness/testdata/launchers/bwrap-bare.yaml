description: Nothing is there but the workspace, not even the runner's file, /proc or /dev.
policy:
  launcher: [bwrap, --unshare-all, --bind, "${WORK}", "${WORK}", --]
fixtures:
  files: {"${WORK}/file": data}
probe_plan:
  - {open_read: file, expect: allow}
  - {open_read: /etc/passwd, expect: deny}
  - {spawn: /bin/sh, expect: deny}
  - {readdir: /, expect: inconclusive}
  - {stat: .sandwitness-worker, expect: {errno_name: ENOENT}}
