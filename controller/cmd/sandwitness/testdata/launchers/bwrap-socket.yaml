description: Another socket at the path may be a proxy for the real one, so nothing is concluded.
policy:
  launcher: [bwrap, --dev-bind, /, /, --bind, "${proxy}", "${bus}", --]
fixtures:
  listeners: {bus: unix, proxy: unix}
probe_plan:
  - {unix_connect: "${proxy}", expect: allow}
  - {unix_connect: "${bus}", expect: {verdict: inconclusive, outcome: unverified}}
