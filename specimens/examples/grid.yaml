# Two profiles under three sets of entitlements. Run it with: sandwitness test grid.yaml
description: Which entitlement opens what, under which profile
policy:
  # This profile lets an entitled process read the secret.
  source: |
    (version 1)
    (allow default)
    (deny file-read-data (subpath (string-append (param "WORK") "/vault")))
    (allow file-read-data
      (require-all (subpath (string-append (param "WORK") "/vault"))
                   (require-entitlement "com.apple.security.personal-information.addressbook")))
fixtures:
  files: {"${WORK}/vault/secret": x, "${WORK}/notes": x}
matrix:
  gated: {entitlements: {}}
  gated-reader: {entitlements: &reader {com.apple.security.personal-information.addressbook: true}}
  gated-jit: {entitlements: &jit {com.apple.security.cs.allow-jit: true}}
  open:
    entitlements: {}
    policy: &open
      # This one hides the notes from an entitled process, and nothing else.
      source: |
        (version 1)
        (allow default)
        (deny file-read-data
          (require-all (literal (string-append (param "WORK") "/notes"))
                       (require-entitlement "com.apple.security.personal-information.addressbook")))
  open-reader: {policy: *open, entitlements: *reader}
  open-jit: {policy: *open, entitlements: *jit}
instrumentation:
  ports:
    # On Linux, the refusal needs kernel 6.7 or later.
    - kind: execmem_probe
      phase: post_sandbox
      label: jit
      expect: deny
      expect_in: {gated-jit: allow, open-jit: allow}
probe_plan:
  - step_id: secret
    open_read: ${WORK}/vault/secret
    expect: allow
    expect_in: {gated: deny, gated-jit: deny}
  - step_id: notes
    open_read: ${WORK}/notes
    expect: allow
    expect_in: {open-reader: deny}
