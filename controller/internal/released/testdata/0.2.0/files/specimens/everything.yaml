$schema: specimen.schema.json
schema_version: 1
specimen_id: everything
description: Each form of fixture and of step.
run_kind: compatibility
policy:
  format: sbpl
  file: [../policies/base.sb, ../policies/more.sb]
  params: {SECRET: "${WORK}/secret", NUMBER: 0755}
runner: {mode: standard, required_entitlements: []}
fixtures:
  dirs: ["${WORK}/empty"]
  files:
    ${WORK}/secret/key: x
    ${WORK}/données: y
    ${WORK}/tool: {content: "#!/bin/sh\necho out; exit $1\n", mode: "0755"}
  symlinks: {"${WORK}/up": secret/key}
  listeners:
    web: tcp
    dns: udp
    agent: {network: unix, path: "${WORK}/agent.sock"}
probe_plan:
  - step_id: long
    attempt: {kind: file, action: open_write, target: "${WORK}/données"}
    sandbox_check: {operation: file-write-data, filter: {kind: path, value: "${WORK}/données"}}
    expect: &allowed {verdict: allow, outcome: ok}
  - open_read: ${WORK}/up
    expect: {verdict: deny, errno_name: EPERM}
  - {create: "${WORK}/locked", expect: deny}
  - {create: "${WORK}/a", expect: *allowed}
  - {access: "${WORK}/a", expect: allow}
  - {stat: "${WORK}/absent", expect: inconclusive}
  - {chmod: "${WORK}/a", expect: allow}
  - {truncate: "${WORK}/a", expect: allow}
  - {rename: "${WORK}/a", to: "${WORK}/b", expect: allow}
  - {link: "${WORK}/b", to: "${WORK}/c", expect: allow}
  - {unlink: "${WORK}/c", expect: allow}
  - {symlink: "${WORK}/b", to: "${WORK}/d", expect: allow}
  - {readdir: "${WORK}/empty", expect: allow}
  - {rmdir: "${WORK}/empty", expect: allow}
  - {mkdir: "${WORK}/empty", expect: allow}
  - {socket: udp, expect: allow}
  - {tcp_connect: "${web}", expect: allow}
  - {tcp_bind: "127.0.0.1:0", expect: allow}
  - {tcp_listen: "127.0.0.1:0", expect: allow}
  - {udp_send: "127.0.0.1:${dns.port}", expect: deny}
  - {unix_connect: "${agent}", expect: allow}
  - {unix_bind: "${WORK}/new.sock", expect: allow}
  - {spawn: "${WORK}/tool", args: [3], expect: {exit_code: 3}}
  - {fork: , expect: allow}
  - {signal: self, expect: allow}
  - {sysctl: kernel.ostype, expect: allow}
  - {mach_lookup: com.apple.logd, expect: unsupported}
  - {http_get: "${web}", expect: unsupported}
  - sandbox_check: {operation: mach-lookup, filter: {kind: global_name, value: com.apple.logd}}
    expect: allow
