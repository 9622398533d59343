# A head's configuration for a small Slurm cluster. Every key is optional.
site: alpha
interval: 10s

checks:
  - { id: scratch, check: filesystem, mount: /tmp, max_used: 90%, nodes: "alpha[1-2]" }
  - { id: home, check: filesystem, mount: /home, type: nfs, writable: true }
  - { id: sshd, check: process, name: sshd, repair: [restart-service] }
  - id: licence
    check: command
    run: [/usr/lib/nagios/plugins/check_tcp, -H, localhost, -p, "27000"]
    every: 1m
  - { id: swapping, check: expression, fail_when: "memory.swap_used_bytes > 4e9", for: 2m }

repair:
  mode: observe # change to act once `drover events --type repair` shows only what you would have done
  max_drained: 10%
