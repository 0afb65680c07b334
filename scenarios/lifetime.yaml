# Whole motes along a firebreak, run until those that sense most are empty. The cells are tiny, so that this
# takes a day and not years: lifetimes grow in proportion to the battery.
name: lifetime
rounds: 28
period: 1 h

data: {kind: fire, readings_per_round: 300}

network:
  layout: {kind: line, count: 40, spacing: 30 m}
  sink: [0 m, 0 m]
  channel: {kind: disk, range: 45 m}
  radio: cc2420
  mac: tdma
  mote: telosb
  battery: 8 J

learner: {kind: tree, leaves: 8}

strategies:
  readings: {kind: readings, learner: {kind: tree, leaves: 64}}
  merge: merge
  cells: cells
  sparse readings: {kind: readings, sense_every: 10, learner: {kind: tree, leaves: 32}}
  sparse cells: {kind: cells, sense_every: 10}
