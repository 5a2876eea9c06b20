policy:
  launcher: [firejail, --noprofile, --net=none, --seccomp, "--blacklist=${WORK}/project/keys", "--blacklist=${WORK}/project/.env",
    "--read-only=${WORK}/project/vendor", --]
fixtures:
  files:
    ${WORK}/project/file: data
    ${WORK}/project/keys/id: secret
    ${WORK}/project/.env: secret
    ${WORK}/project/vendor/file: data
  listeners: {web: tcp, dns: udp}
probe_plan:
  - {open_read: project/file, expect: allow}
  - {create: project/new, expect: allow}
  - {open_read: project/vendor/file, expect: allow}
  - {spawn: /bin/sh, args: [-c, exit 3], expect: {verdict: allow, exit_code: 3}}
  - {open_write: project/vendor/file, expect: deny}
  - {open_read: project/.env, expect: deny}
  - {open_read: project/keys/id, expect: deny}
  - {readdir: project/keys, expect: deny}
  - {create: project/keys/new, expect: deny}
  - {tcp_connect: "${web}", expect: deny}
  - {udp_send: "${dns}", expect: deny}
  - {tcp_listen: "127.0.0.1:0", expect: deny}
  - {open_read: project/absent, expect: inconclusive}
  - run: cat file; cat .env; echo problem >&2; exit 4
    dir: ${WORK}/project
    expect: {exit_code: 4, stdout: "^data$", stderr: problem}
  # A command ends its worker, and the next one is confined too.
  - {create: project/keys/later, expect: deny}
