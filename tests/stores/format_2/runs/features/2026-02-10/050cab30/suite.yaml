suite_version: "1"
checks:
  - {name: positive, type: close_positive}
