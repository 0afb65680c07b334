# Six nodes watch a forest whose fires change their nature in round 3: how should they merge, and forget?
# It is small, for a quick first answer. `schemes` tries more values of β and m.
# `merge` stands beside the two schemes, since what nodes send matters too. `fire` compares more of that.
# Try: wsnmerge decay demo --set 'strategies.*.budget=116 B'
name: demo
rounds: 6
period: 1 h

data:
  kind: fire
  readings_per_round: 40
  test_rows: 400
  drift: {kind: abrupt, round: 3}  # Where it falls in a buffer's cycle matters: with 5, the schemes tie.

network:
  layout: {kind: grid, count: 6, area: [60 m, 40 m]}
  sink: [30 m, -30 m]
  channel: {kind: disk, range: 45 m}
  battery: 0.92 mJ  # Tiny, so that the busiest node runs empty at the end. Only the radio draws on it.

# `scheme` is how a collector merges its children's models, and `history` how the sink merges its rounds.
strategies:
  # The paper's two schemes. Nodes send their trees' borders and class shares.
  stream:    # each newcomer joins one running merge; at each round, the past is scaled by β
    kind: spaces
    label: streamed
    history: {kind: stream, beta: 0.5}
  buffered:  # m spaces are held, and merged at once
    kind: spaces
    label: buffered
    scheme: {kind: buffered, arity: 4}
    history: {kind: buffered, arity: 4}
  # For comparison, no borders: each region travels as the count, centre and spread of its readings.
  merge:
    kind: merge
    history: {kind: stream, beta: 0.5}

sweep:
  replications: 3
