# The build runs these checks once, and keeps the code that V8 compiled for them. Give each common kind a line;
# the default checks run too.
interval: 10s
repair:
  mode: observe
  max_drained: 10%
  adopt_reasons: ["NHC:"]
checks:
  - { id: space, check: filesystem, mount: /tmp, max_used: 90%, min_free: 1M, max_inodes_used: 90% }
  - { id: mount, check: filesystem, mount: /proc, type: proc, writable: true }
  - { id: memory, check: memory, min_total: 1M, min_available: 1%, max_swap_used: 90% }
  - { id: load, check: load, max_one: 4, per_cpu: true }
  - { id: process, check: process, name: node }
  - { id: command, check: command, run: [/bin/sh, -c, "echo OK"], timeout: 5s }
  - id: expression
    check: expression
    fail_when: memory.swap_used_bytes > 4e9 && filesystem["/"].used_percent >= 99
  - { id: sizes, check: memory, max_total: 1024G, min_swap: 0K, min_total_with_swap: 1M, min_free: 1M }
  # A comment, as `drover import nhc` writes them.
  - { id: program, check: process, program: "*node", user: root }
  - { id: cpu, check: cpu, sockets: 1, cores: 2, threads: 2 }
  - { id: interface, check: ethernet, interface: lo, link: false }
  - { id: qualities, check: file, path: [/tmp, /dev/null], is: [readable, writable] }
  - { id: status, check: file, path: /dev/null, mode: "0666", uid: 0 }
  - { id: contents, check: file, path: /etc/group, lines: /^root:/ }
  - { id: elsewhere, check: load, max_five: 4, nodes: "n[01-16]" }
