name: base
variables:
  - {name: base, value: "http://SERVER"}
  - {name: level, value: base}
