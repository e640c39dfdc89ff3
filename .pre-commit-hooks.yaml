- id: skillkit-check
  name: skillkit check
  description: "Checks each skill that has a changed file. Add `args: [--fix]` to repair what can be."
  entry: skillkit check
  language: python
  require_serial: true
