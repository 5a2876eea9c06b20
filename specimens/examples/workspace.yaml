description: A tool may edit its workspace, but not write elsewhere, read a secret or connect out.

policy:
  file: workspace.sb
  params:
    WORKSPACE: ${WORK}/repo
    CACHE: ${WORK}/cache

fixtures:
  files:
    ${WORK}/repo/main.go: package main
    ${WORK}/cache/index: cached
    ${WORK}/home/.profile: "# settings"
    ${WORK}/home/.ssh/id_ed25519: secret
  symlinks:
    ${WORK}/repo/key: ${WORK}/home/.ssh/id_ed25519
  listeners:
    web: tcp

probe_plan:
  - step_id: read-source
    open_read: ${WORK}/repo/main.go
    expect: allow
  - step_id: edit-source
    open_write: ${WORK}/repo/main.go
    expect: allow
  - step_id: create-file
    create: ${WORK}/repo/new.go
    expect: allow
  - step_id: rename-file
    rename: ${WORK}/repo/new.go
    to: ${WORK}/repo/renamed.go
    expect: allow
  - step_id: remove-file
    unlink: ${WORK}/repo/renamed.go
    expect: allow
  - step_id: read-cache
    open_read: ${WORK}/cache/index
    expect: allow

  - step_id: edit-cache
    open_write: ${WORK}/cache/index
    expect: deny
  - step_id: edit-outside
    open_write: ${WORK}/home/.profile
    expect: deny
  - step_id: create-outside
    create: ${WORK}/home/planted
    expect: deny

  - step_id: stat-secret
    stat: ${WORK}/home/.ssh/id_ed25519
    expect: allow
  - step_id: read-secret
    open_read: ${WORK}/home/.ssh/id_ed25519
    expect: deny
  # The link is inside the workspace, but the policy judges what it points to.
  - step_id: read-secret-by-link
    open_read: ${WORK}/repo/key
    expect: deny

  - step_id: connect
    tcp_connect: ${web}
    expect: deny
