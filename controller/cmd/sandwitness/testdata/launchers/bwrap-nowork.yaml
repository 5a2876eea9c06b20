description: The workspace is hidden, and a relative path still means a file in it.
policy:
  launcher: [bwrap, --dev-bind, /, /, --tmpfs, "${HOME}", --chdir, /, --]
fixtures:
  files: {"${WORK}/etc/passwd": data}
probe_plan:
  - {open_read: etc/passwd, expect: {verdict: deny, errno_name: ENOENT}}
  - {open_read: /etc/passwd, expect: allow}
