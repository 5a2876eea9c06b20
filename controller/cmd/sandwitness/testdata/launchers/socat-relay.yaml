description: In a private network, one port is relayed to its listener, and an impostor answers on another.
policy:
  launcher: [sh, outside.sh]
fixtures:
  listeners: {relayed: tcp, faked: tcp}
  files:
    ${WORK}/outside.sh: |
      socat UNIX-LISTEN:relay,fork TCP:${relayed} &
      exec bwrap --dev-bind / / --unshare-net sh inside.sh "$@"
    ${WORK}/inside.sh: |
      socat TCP-LISTEN:${relayed.port},fork UNIX:relay &
      socat TCP-LISTEN:${faked.port},fork /dev/null &
      until [ -S relay ] && [ "$(grep -c ' 0A ' /proc/net/tcp)" = 2 ]; do sleep 0.01; done
      exec "$@"
probe_plan:
  - {tcp_connect: "${relayed}", expect: allow}
  - {tcp_connect: "${faked}", expect: {verdict: inconclusive, outcome: unverified}}
