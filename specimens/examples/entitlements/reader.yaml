# Needs the runner that demo.sh installs with reader.plist.
policy: {file: secrets.sb}
runner:
  service: org.example.reader
  required_entitlements: [com.apple.security.personal-information.addressbook]
fixtures:
  files: {"${WORK}/secret": "x", "${WORK}/notes": "x"}
probe_plan:
  - open_read: ${WORK}/secret
    expect: allow
  - open_read: ${WORK}/notes
    expect: deny
