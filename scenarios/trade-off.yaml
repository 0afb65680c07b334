# What does each further byte buy, and what is the cheapest way to 85% accuracy?
# Try: wsnmerge sweep trade-off
name: trade-off
rounds: 1
period: 1 h

data: {kind: fire, readings_per_round: 200}

network:
  layout: {kind: random, count: 50, area: [200 m, 200 m]}
  sink: [100 m, 0 m]
  channel: {kind: disk, range: 60 m}
  battery: 100 J

learner: {kind: tree, leaves: 8}

strategies:
  readings: {kind: readings, learner: forest}  # with every row and mains power, the sink can afford a forest
  packed: packed
  merge: merge
  footprints: footprints
  grown: {kind: footprints, growth: 0.5, votes: student}
  spaces: spaces
  sample: {kind: sample, learner: forest}
  averages: averages
  forward: forward
  local: local

sweep:
  replications: 5
  vary:
    strategies.*.budget: {from: 58 B, to: 464 B, count: 4, scale: log}
    strategies.packed.share: [0.02, 0.05, 0.1, 0.3, 1]
  demands: {accuracy: 0.85}
