# Run with `drover plugin test`. The format is in docs/plugin-testing.md.
# The effector really acts, on this machine: give it only paths in the scratch folder.
parameters: { path: "{scratch}/service.lock" }
tests:
  - name: it removes the lock
    files: { service.lock: "" }
    steps:
      - perform: { check: service }
      - expect: { result: for the check service }
      - expect: { no_file: service.lock }

  - name: it fails when there is none, so that the ladder goes on
    steps:
      - perform
      - expect: { failure: service.lock }
