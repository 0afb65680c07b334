# How much does a round of each age still count in the sink's model, under each history?
# Try: wsnmerge decay decay
name: decay
rounds: 13
period: 1 h

data: {kind: fire, readings_per_round: 50}

network:
  layout: {kind: grid, count: 9, area: [90 m, 90 m]}
  channel: {kind: disk, range: 50 m}
  battery: 100 J

strategies:
  stream: {kind: merge, history: stream}                        # every round alike
  chain: {kind: merge, history: chain}                          # halves each round
  fading: {kind: merge, history: {kind: stream, beta: 0.8}}     # keeps 80% each round
  buffered: {kind: merge, history: {kind: buffered, arity: 4}}  # falls in steps
  window: {kind: merge, history: {kind: window, size: 6}}       # the last six alike

sweep:
  replications: 3
