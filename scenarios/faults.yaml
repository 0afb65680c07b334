# Accuracy against the share of liars: nodes that swap their labels and count each reading ten times.
# Try: wsnmerge sweep faults
name: faults
rounds: 1

data:
  kind: fire
  faults: [{kind: liar, share: 0.1, factor: 10}]

network:
  layout: {kind: random, count: 20, area: [120 m, 120 m]}
  sink: [60 m, 0 m]
  channel: {kind: disk, range: 55 m}

strategies:
  open: {kind: merge, guard: none}
  capped: {kind: merge, guard: cap}
  median: {kind: merge, guard: median}
  packed: {kind: packed, share: 0.1}

sweep:
  replications: 8
  vary:
    data.faults.0.share: [0, 0.05, 0.1, 0.2, 0.3]
