# Run with `drover plugin test`. The format is in docs/plugin-testing.md.
parameters: { path: "{scratch}", limit: 2 }
tests:
  - name: it counts the files
    files: { a.txt: "", b.txt: "" }
    steps:
      - sample
      - expect: { published: metric.my_plugin, with: { count: 2 } }
      - expect: { check: my-plugin, status: ok }

  - name: too many fail the check, until they are gone
    files: { a.txt: "", b.txt: "", c.txt: "" }
    steps:
      - rounds: 2
      - expect: { check: my-plugin, status: critical, message: 3 files }
      - remove: c.txt
      - rounds: 3
      - expect: { check: my-plugin, status: ok }
