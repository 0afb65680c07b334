# Twenty-four nodes watch a forest whose fires change their nature in round 8: how should they merge, and forget?
# Try: wsnmerge decay demo --set 'strategies.*.budget=116 B'
name: demo
rounds: 15
period: 1 h

data:
  kind: fire
  readings_per_round: 40
  drift: {kind: abrupt, round: 8}

network:
  layout: {kind: random, count: 24, area: [130 m, 130 m]}
  sink: [65 m, 0 m]
  channel: {kind: disk, range: 50 m}
  battery: 10 J  # Only the radio draws on it. `mote: telosb` adds sleeping, sensing and computing.

# `scheme` is how a collector merges its children's models, and `history` how the sink merges its rounds.
strategies:
  stream: {kind: merge, history: stream}  # every node and every round counts alike
  fading:                                 # at each round, the past keeps the share β
    kind: merge
    label: stream, β = 0.7
    history: {kind: stream, beta: 0.7}
  buffered:                               # m models are held, and merged at once
    kind: merge
    label: buffered, m = 4
    scheme: {kind: buffered, arity: 4}
    history: {kind: buffered, arity: 4}
  # The alternatives fade as `fading` does.
  packed: {kind: packed, share: 0.25, history: {kind: stream, beta: 0.7}}  # a quarter of the rows, compressed
  averages: {kind: averages, history: {kind: stream, beta: 0.7}}           # each class's mean and variance
