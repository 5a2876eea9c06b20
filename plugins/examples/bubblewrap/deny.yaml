# For "runner conform --deny".
format: bwrap
options:
  args: [--dev-bind, /, /, --ro-bind, "${WORK}/guarded", "${WORK}/guarded"]
