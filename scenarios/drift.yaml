# A long memory helps while the world stays the same, and hurts once it changes. How soon does each recover?
# Try: wsnmerge decay drift --set 'data.drift={kind: front, round: 12, rounds: 8}'
name: drift
rounds: 32
period: 1 h

data:
  kind: fire
  readings_per_round: 30
  drift: {kind: abrupt, round: 12}

network:
  layout: {kind: grid, count: 9, area: [90 m, 90 m]}
  channel: {kind: disk, range: 50 m}
  battery: 100 J

strategies:
  stream: {kind: merge, history: stream}
  chain: {kind: merge, history: chain}
  fading: {kind: merge, history: {kind: stream, beta: 0.8}}
  buffered: {kind: merge, history: {kind: buffered, arity: 4}}
  window: {kind: merge, history: {kind: window, size: 6}}
  no history: merge

sweep:
  replications: 3
