# Whole motes, where merging hardly changes the network's life: the tree is shallow, and radios listen
# for 1% of their idle time. Every strategy ends near the ceiling of a node that sends nothing.
# Compare mote-merging-pays.
name: mote-merging-does-not-pay
rounds: 3
period: 1 h

data: {kind: fire, readings_per_round: 120}

network:
  layout: {kind: grid, count: 25, area: [100 m, 100 m]}
  sink: [50 m, 45 m]
  channel: {kind: disk, range: 35 m}
  radio: cc2420
  mac: {kind: tdma, idle_listening: 0.01}
  mote: telosb
  battery: 18720 J  # two AA cells

learner: {kind: tree, leaves: 8}

strategies:
  readings: {kind: readings, learner: {kind: tree, leaves: 64}}
  sparse: {kind: readings, sense_every: 10, learner: {kind: tree, leaves: 64}}  # the simple rival
  merged: merge
  cells: cells
