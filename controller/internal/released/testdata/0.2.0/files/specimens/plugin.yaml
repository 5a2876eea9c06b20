policy: {format: mounts, options: {read: [/usr], share_network: false}}
probe_plan:
  - attempt: {kind: fifo, action: mkfifo, target: "${WORK}/pipe"}
