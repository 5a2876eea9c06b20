# For "runner conform --allow".
format: bwrap
options:
  args: [--dev-bind, /, /]
