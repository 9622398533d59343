parameters: { file: "{scratch}/buddyinfo" }
tests:
  - name: memory in large blocks is healthy
    files:
      buddyinfo: |
        Node 0, zone    DMA32  0 0 0 0 0 0 0 0 0 0 500
        Node 0, zone   Normal  0 0 0 0 0 0 0 0 0 0 9000
    steps:
      - sample
      - expect: { published: metric.fragmentation, with: { instances: { node0: { whole_percent: 100 } } } }
      - expect: { check: fragmentation, status: ok }

  - name: a fragmented NUMA node is named, until the limit is lowered
    files:
      buddyinfo: |
        Node 0, zone   Normal        0 0 0 0 0 0 0 0 0 0 9000
        Node 1, zone   Normal  9728000 0 0 0 0 0 0 0 0 0 500
    steps:
      - sample
      - sample
      - expect: { check: fragmentation, status: warning, message: node1 has only 5.0% }
      - configure: { min_percent: 2 }
      - wait: 5m
      - expect: { check: fragmentation, status: ok }

  - name: memory that a job has filled is not judged
    files:
      buddyinfo: |
        Node 0, zone   Normal  900 0 0 0 0 0 0 0 0 0 0
    steps:
      - sample
      - expect: { published: check.fragmentation, with: { status: ok } }

  - name: an empty file is not taken for health
    files: { buddyinfo: "" }
    steps:
      - sample
      - expect: { published: check.fragmentation, with: { status: unknown } }
