# Whole motes, where merging in whole numbers extends the network's life: the tree is deep, readings
# are frequent, and radios sleep outside their slots. Under `readings` the first node relays all others' rows.
# Compare mote-merging-does-not-pay.
name: mote-merging-pays
rounds: 2
period: 1 h

data: {kind: fire, readings_per_round: 360}

network:
  layout: {kind: line, count: 60, spacing: 30 m}  # along a firebreak
  sink: [0 m, 0 m]
  channel: {kind: disk, range: 45 m}
  radio: cc2420
  mac: tdma
  mote: telosb
  battery: 18720 J  # two AA cells

learner: {kind: tree, leaves: 8}

strategies:
  readings: {kind: readings, learner: {kind: tree, leaves: 64}}
  sparse: {kind: readings, sense_every: 10, learner: {kind: tree, leaves: 64}}  # the simple rival
  merged: merge  # floating point takes a TelosB so long that its parents drain themselves waiting
  cells: cells   # merging in whole numbers
