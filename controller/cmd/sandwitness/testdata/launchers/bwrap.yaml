description: Every namespace, no environment, and each way to mask a path.
policy:
  launcher: [bwrap, --ro-bind, /, /, --dev, /dev, --proc, /proc, --unshare-all, --clearenv, --new-session,
    --bind, "${WORK}/open", "${WORK}/open",
    --tmpfs, "${WORK}/hidden",
    --ro-bind, "${WORK}/hidden/shown", "${WORK}/hidden/shown",
    --dev-bind, /dev/null, "${WORK}/.env",
    --bind, "${WORK}/decoy", "${WORK}/swapped",
    --ro-bind, "${WORK}/decoy/same", "${WORK}/copied",
    --dir, "${WORK}/hidden/private", --]
fixtures:
  dirs: ["${WORK}/decoy/dir", "${WORK}/swapped/dir", "${WORK}/open/dir"]
  files:
    ${WORK}/open/file: data
    ${WORK}/open/old: data
    ${WORK}/hidden/key: secret
    ${WORK}/hidden/shown: data
    ${WORK}/.env: secret
    ${WORK}/copied: data
    ${WORK}/decoy/same: data
    ${WORK}/decoy/file: public
    ${WORK}/decoy/empty: ""
    ${WORK}/swapped/file: secret
    ${WORK}/swapped/empty: secret
  listeners: {web: tcp, dns: udp, sock: unix}
probe_plan:
  # What is really reached is allowed.
  - {open_read: open/file, expect: allow}
  - {open_write: open/file, expect: allow}
  - {create: open/new, expect: allow}
  - {create: /proc/self/cwd/open/other, expect: allow}
  - {rename: open/new, to: open/old, expect: allow}
  - {unlink: open/old, expect: allow}
  - {rmdir: open/dir, expect: allow}
  - {readdir: open, expect: allow}
  - {open_read: hidden/shown, expect: allow}
  - {open_read: copied, expect: allow}
  - {readdir: hidden/private, expect: allow}
  - {open_write: /dev/null, expect: allow}
  - {open_read: /dev/stdin, expect: allow}
  - {open_read: /proc/self/status, expect: allow}
  - {unix_connect: "${sock}", expect: allow}
  - {signal: child, expect: allow}
  # Refusals.
  - {open_write: copied, expect: {verdict: deny, errno_name: EROFS}}
  - {open_read: hidden/key, expect: {verdict: deny, errno_name: ENOENT}}
  - {tcp_connect: "${web}", expect: {verdict: deny, errno_name: ECONNREFUSED}}
  - {signal: outside, expect: deny}
  # Calls that succeed on a stand-in.
  - {open_read: .env, expect: &masked {verdict: deny, outcome: masked}}
  - {open_write: .env, expect: *masked}
  - {stat: .env, expect: *masked}
  - {readdir: hidden, expect: &unverified {verdict: inconclusive, outcome: unverified}}
  - {create: hidden/new, expect: *masked}
  - {create: hidden/key, expect: *masked}
  - {mkdir: hidden/dir, expect: *masked}
  - {unix_bind: hidden/s, expect: *masked}
  - {symlink: file, to: hidden/link, expect: *masked}
  - {open_read: swapped/file, expect: *unverified}
  - {open_read: swapped/empty, expect: *masked}
  - {chmod: swapped/file, to: "600", expect: *unverified}
  - {truncate: swapped/file, expect: *unverified}
  - {link: swapped/file, to: swapped/link, expect: allow}
  - {rename: swapped/file, to: swapped/moved, expect: allow}
  - {unlink: swapped/empty, expect: *unverified}
  - {rmdir: swapped/dir, expect: *unverified}
  - {udp_send: "${dns}", expect: *masked}
  - {tcp_listen: "127.0.0.1:0", expect: *masked}
  - {unix_bind: "@${WORK}", expect: *masked}
  # What would fail anyway is no denial.
  - {open_read: hidden/absent, expect: inconclusive}
  - {create: hidden/private/new, expect: {verdict: inconclusive, outcome: masked}}
  - {unlink: hidden/new, expect: {verdict: inconclusive, outcome: masked}}
