# Run with `drover plugin test`. The format is in docs/plugin-testing.md.
parameters: { limit: 50 }
tests:
  - name: it tells once of a high load
    steps:
      - send: { type: metric.load, values: { one: 64 } }
      - send: { type: metric.load, values: { one: 65 } }
      - expect: { published: event.my-plugin, with: { message: "the load is 64" }, times: 1 }

  - name: on the head, it names the node whose load climbs
    head: true
    steps:
      - generate: { metric: load.one, nodes: "n[1-4]", constant: 30, noise: 2 }
      - wait: 1h
      - expect: { not_published: event.my-plugin }
      - generate: { metric: load.one, nodes: n3, ramp: { from: 30, to: 80, over: 10m } }
      - wait: 10m
      - expect: { published: event.my-plugin, with: { node: n3 }, times: 1 }
