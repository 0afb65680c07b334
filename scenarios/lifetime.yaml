# Whole motes along a firebreak, run until their batteries are empty. The cells are tiny, so that this
# takes two days and not years: lifetimes grow in proportion to the battery.
name: lifetime
rounds: 48
period: 1 h

data: {kind: fire, readings_per_round: 120}

network:
  layout: {kind: line, count: 30, spacing: 20 m}
  sink: [0 m, 0 m]
  channel: {kind: disk, range: 45 m}
  radio: cc2420
  mac: tdma
  mote: telosb
  battery: 5 J

learner: {kind: tree, leaves: 8}

strategies:
  readings: {kind: readings, learner: {kind: tree, leaves: 64}}
  merge: merge
  sparse readings: {kind: readings, sense_every: 4, learner: {kind: tree, leaves: 32}}
  sparse merge: {kind: merge, sense_every: 4}
