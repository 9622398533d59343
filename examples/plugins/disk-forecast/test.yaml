interval: 1m
tests:
  - name: steady growth is announced, and withdrawn when it stops
    steps:
      - generate: { metric: filesystem.free_bytes, instance: /var, ramp: { from: 100e9, to: 60e9, over: 1h } }
      - wait: 25m
      - expect: { check: disk-forecast, status: ok }
      - wait: 15m
      - expect: { check: disk-forecast, status: warning, message: /var will be full in about 11 }
      - wait: 1h
      - expect: { check: disk-forecast, status: ok }

  - name: one large file is no trend
    steps:
      - generate: { metric: filesystem.free_bytes, instance: /tmp, step: { from: 100e9, to: 10e9, after: 35m } }
      - wait: 80m
      - expect: { published: check.disk-forecast, with: { status: ok } }
      - expect: { not_published: check.disk-forecast, with: { status: warning } }

  - name: on the head, it tells the nodes apart
    head: true
    steps:
      - generate: { metric: filesystem.free_bytes, instance: /, nodes: "n[1-3]", constant: 20e9, noise: 1e6 }
      - generate: { metric: filesystem.free_bytes, instance: /, nodes: n2, ramp: { from: 20e9, to: 0, over: 2h } }
      - wait: 40m
      - expect: { check: disk-forecast, node: n2, status: warning }
      - expect: { check: disk-forecast, node: n3, status: ok }
