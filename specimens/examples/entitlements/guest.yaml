# Needs the runner that demo.sh installs with guest.plist.
policy: {file: secrets.sb}
runner:
  service: org.example.guest
  required_entitlements: [com.apple.security.personal-information.calendars]
fixtures:
  files: {"${WORK}/secret": "x", "${WORK}/notes": "x"}
probe_plan:
  - open_read: ${WORK}/secret
    expect: deny
  - open_read: ${WORK}/notes
    expect: allow
