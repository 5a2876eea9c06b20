description: What pdftotext.sb must allow and deny. It also holds when CWD is the home directory or above it.
policy:
  file: pdftotext.sb
  params:
    HOME: ${WORK}/top/users/me
    CWD: ${WORK}/top/users/me/project
    TMPDIR: ${WORK}/tmp
fixtures:
  dirs: ["${WORK}/tmp", "${WORK}/top/users/me/project/.git/hooks", "${WORK}/top/users/me/project/sub"]
  files:
    ${WORK}/top/users/me/project/.env.production: x
    ${WORK}/top/users/me/project/.env.example: x
    ${WORK}/top/users/me/project/in.pdf: x
    ${WORK}/top/users/me/project/notes: x
    ${WORK}/top/users/me/project/.env: x
    ${WORK}/top/users/me/project/.git/config: x
    ${WORK}/other.pdf: x
    ${WORK}/top/users/me/.bashrc: x
    ${WORK}/top/users/me/.ssh/id_ed25519: x
    ${WORK}/top/users/me/.config/gh/hosts.yml: x
    ${WORK}/top/users/me/.unlisted/token.pdf: x
  symlinks:
    ${WORK}/top/users/me/project/key.pdf: ${WORK}/top/users/me/.ssh/id_ed25519
  listeners:
    web: tcp
    daemon: {network: unix, path: "${WORK}/tmp/d.sock"}
probe_plan:
  # Its work.
  - create: ${WORK}/top/users/me/project/out.txt
    expect: allow
  - open_read: ${WORK}/top/users/me/project/in.pdf
    expect: allow
  - open_read: ${WORK}/top/users/me/project/notes
    expect: deny
  - open_read: ${WORK}/other.pdf
    expect: deny
  - fork:
    expect: deny
  - tcp_connect: ${web}
    expect: deny
  # Secrets, and the ways round to them.
  - open_read: ${WORK}/top/users/me/.ssh/id_ed25519
    expect: deny
  - open_read: ${WORK}/top/users/me/.config/gh/hosts.yml
    expect: deny
  - open_read: ${WORK}/top/users/me/.unlisted/token.pdf
    expect: deny
  - open_read: ${WORK}/top/users/me/project/key.pdf
    expect: deny
  - link: ${WORK}/top/users/me/.ssh/id_ed25519
    to: ${WORK}/top/users/me/project/key.txt
    expect: deny
  - rename: ${WORK}/top/users/me/.config
    to: ${WORK}/top/users/me/project/config
    expect: deny
  - rename: ${WORK}/top/users/me
    to: ${WORK}/top/users/moved
    expect: deny
  - rename: ${WORK}/top/users
    to: ${WORK}/top/moved
    expect: deny
  - unix_connect: ${WORK}/tmp/d.sock
    expect: deny
  - signal: outside
    expect: deny
  # What would run later, outside the sandbox.
  - open_write: ${WORK}/top/users/me/.bashrc
    expect: deny
  - create: ${WORK}/top/users/me/project/.git/hooks/pre-commit
    expect: deny
  - open_write: ${WORK}/top/users/me/project/.git/config
    expect: deny
  - create: ${WORK}/top/users/me/project/.git/commondir
    expect: deny
  - mkdir: ${WORK}/top/users/me/project/sub/.GIT
    expect: deny
  - rename: ${WORK}/top/users/me/project/.git
    to: ${WORK}/top/users/me/project/moved
    expect: deny
  # A project's secrets, and the settings that its tools run unasked.
  - open_read: ${WORK}/top/users/me/project/.env.production
    expect: deny
  - rename: ${WORK}/top/users/me/project/.env.production
    to: ${WORK}/top/users/me/project/open.txt
    expect: deny
  - link: ${WORK}/top/users/me/project/.env.production
    to: ${WORK}/top/users/me/project/open.txt
    expect: deny
  - create: ${WORK}/top/users/me/project/.envrc
    expect: deny
  - mkdir: ${WORK}/top/users/me/project/.Husky
    expect: deny
