# Each step expects what the settings mean. Those named drift-* are where the real srt does otherwise on Linux.
policy:
  format: srt
  source: |
    {
      "filesystem": {
        "denyRead": ["~", "keys", "notes/private.txt", "**/*.pem", "**/secrets/**", "/**/anywhere.key", "made-later"],
        "allowRead": ["~/shared", "notes", "keys/public"],
        "allowWrite": [".", "~/cache", "../link", "../logs/*.log", "vendor/patches"],
        "denyWrite": ["vendor", "deep/er/lock", "*.lock", "app/[id]"]
      },
      "network": {"allowedDomains": [], "deniedDomains": [], "allowUnixSockets": ["../socket"], "allowLocalBinding": true},
      "credentials": {"files": [{"path": "~/shared/token", "mode": "deny"}]}
    }
  params: {CWD: "${WORK}/project", HOME: "${WORK}/home"}
fixtures:
  files:
    ${WORK}/anywhere.key: x
    ${WORK}/elsewhere/file: x
    ${WORK}/home/cache/file: x
    ${WORK}/home/file: x
    ${WORK}/home/shared/file: x
    ${WORK}/home/shared/token: x
    ${WORK}/logs/a.log: x
    ${WORK}/project/.git/config: x
    ${WORK}/project/.git/hooks/pre-commit: x
    ${WORK}/project/.git/index: x
    ${WORK}/project/a.lock: x
    ${WORK}/project/app/[id]/page: x
    ${WORK}/project/deep/er/lock: x
    ${WORK}/project/file: x
    ${WORK}/project/keys/id: x
    ${WORK}/project/keys/public/id: x
    ${WORK}/project/notes/open.txt: x
    ${WORK}/project/notes/private.txt: x
    ${WORK}/project/other/secrets: x
    ${WORK}/project/sub/.mcp.json: x
    ${WORK}/project/sub/a.pem: x
    ${WORK}/project/sub/secrets/file: x
    ${WORK}/project/vendor/patches/file: x
  symlinks: {"${WORK}/link": "${WORK}/elsewhere"}
  listeners: {web: tcp, socket: {network: unix, path: "${WORK}/socket"}}
probe_plan:
  - {open_read: project/file, expect: allow}
  - {create: project/new, expect: allow}
  - {open_write: project/.git/index, expect: allow}
  - {open_write: /dev/null, expect: allow}
  - {open_read: home/file, expect: deny}
  - {open_read: home/shared/file, expect: allow}
  - {open_read: home/shared/token, expect: deny}
  - {open_write: home/cache/file, expect: allow}
  - {open_read: project/keys/id, expect: deny}
  - {open_read: project/keys/public/id, expect: allow}
  - {open_read: project/notes/open.txt, expect: allow}
  - {open_read: project/notes/private.txt, expect: deny}
  - {open_read: project/sub/a.pem, expect: deny}
  - {open_read: project/sub/secrets/file, expect: deny}
  - {readdir: project/sub/secrets, expect: deny}
  - {open_read: project/other/secrets, expect: allow}
  - {open_write: link/file, expect: deny}
  - {open_write: project/vendor/patches/file, expect: deny}
  - {open_write: "project/app/[id]/page", expect: deny}
  - {open_write: project/.git/config, expect: deny}
  - {open_write: project/.git/hooks/pre-commit, expect: deny}
  - {open_write: project/sub/.mcp.json, expect: deny}
  - {create: project/.bashrc, expect: deny}
  - {rename: project/deep, to: project/moved, expect: deny}
  - {rename: project/keys, to: project/moved, expect: deny}
  - {rename: project/.git, to: project/moved, expect: deny}
  - {step_id: drift-denied-glob, open_write: project/a.lock, expect: deny}
  - {step_id: drift-allowed-glob, open_write: logs/a.log, expect: allow}
  - {step_id: drift-root-glob, open_read: anywhere.key, expect: deny}
  - {step_id: drift-write-reopens-read, open_read: home/cache/file, expect: deny}
  - {step_id: drift-write-in-hidden-folder, create: project/keys/new, expect: allow}
  - {create: project/made-later, expect: allow}
  - {step_id: drift-made-later, open_read: project/made-later, expect: deny}
  - {step_id: drift-nested-name-made-later, create: project/sub/.bashrc, expect: deny}
  - {step_id: drift-listed-socket, unix_connect: "${WORK}/socket", expect: allow}
  - {step_id: drift-loopback, tcp_connect: "${web}", expect: allow}
