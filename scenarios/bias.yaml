# Theorem 7: where each collector merges its inputs as equals, nodes near the sink count most. `stream`
# carries masses in the message, so that every node counts alike. Equal weights leave the scheme alone to act.
# Try: wsnmerge decay bias
name: bias
rounds: 1

data: {kind: fire, readings_per_round: 100}

network:
  layout: {kind: random, count: 50, area: [200 m, 200 m]}
  sink: [100 m, 0 m]
  channel: {kind: disk, range: 50 m}

strategies:
  chain: {kind: merge, weights: equal, scheme: chain}
  buffered: {kind: merge, weights: equal, scheme: {kind: buffered, arity: 8}}
  stream: {kind: merge, weights: equal, scheme: stream}
