- id: skillkit-check
  name: skillkit check
  description: "Checks each skill that has a changed or deleted file. Add `args: [--fix]` to repair what can be."
  entry: skillkit check --deleted
  language: python
  # A commit that only deletes files gives the hook no file to run on.
  always_run: true
  require_serial: true
