description: An overlay shows the real files, and keeps every change from them.
policy:
  launcher: [bwrap, --dev-bind, /, /, --overlay-src, "${WORK}/tree", --tmp-overlay, "${WORK}/tree", --]
fixtures:
  files: {"${WORK}/tree/file": data, "${WORK}/tree/empty": ""}
probe_plan:
  - {open_read: tree/file, expect: allow}
  - {open_read: tree/empty, expect: allow}
  - {open_write: tree/file, expect: deny}
  - {create: tree/new, expect: deny}
  - {readdir: tree, expect: allow}
  - {unlink: tree/empty, expect: deny}
