name: local
extends: base
variables:
  - {name: level, value: local}
