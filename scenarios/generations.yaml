# Three generations of sensors learn trees, rules and linear SVMs. Does merging suffer from the mix?
# Try: wsnmerge sweep generations
name: generations
rounds: 1

data: {kind: fire, readings_per_round: 200}

network:
  layout: {kind: random, count: 21, area: [120 m, 120 m]}
  sink: [60 m, 0 m]
  channel: {kind: disk, range: 60 m}
  battery: 100 J

strategies:
  readings: {kind: readings, learner: forest}
  merge: merge
  spaces: spaces
  local: local

sweep:
  replications: 5
  vary:
    learner: [tree, rules, svm, mixed]  # `mixed` gives each of the three to a third of the nodes
