# Fifty nodes watch a forest for fire: what should they send?
# Try: wsnmerge run fire --set 'strategies.*.budget=116 B'
name: fire
seed: 1
rounds: 5
period: 1 h

data: {kind: fire, readings_per_round: 200}

network:
  layout: {kind: random, count: 50, area: [200 m, 200 m]}
  sink: [100 m, 0 m]
  channel: {kind: disk, range: 50 m}
  battery: 100 J  # Only the radio draws on it. `mote: telosb` adds sleeping, sensing and computing.

learner: {kind: tree, leaves: 8}

strategies:
  readings: {kind: readings, learner: forest}  # every row; the sink trains on them all
  packed: {kind: packed, share: 0.1}           # a tenth of the rows, rounded and compressed
  averages: averages                           # each class's mean and variance
  local: local                                 # nothing; each node is on its own
  forward: forward                             # every node's model, relayed
  merged: {kind: merge, budget: 232 B}         # one model, merged on the way up
  grown: {kind: footprints, growth: 0.5, votes: student}  # with more room near the sink
