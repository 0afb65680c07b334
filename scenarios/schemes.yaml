# Which scheme, which β, which m? Each in accuracy, energy, memory and recovery from a drift, under the
# paper's method (`spaces`) and, for three of them, under `merge`.
# Try: wsnmerge decay schemes
name: schemes
rounds: 24
period: 1 h

data:
  kind: fire
  readings_per_round: 30
  test_rows: 500
  drift: {kind: abrupt, round: 11}

network:  # One collector with eight children, so that a buffer of eight fills.
  layout:
    kind: points
    names: [collector, a, b, c, d, e, f, g, h]
    positions: [[40, 0], [42, -38], [56, -20], [70, -24], [78, -6], [62, 4], [72, 20], [56, 34], [44, 36]]
  sink: [0 m, 0 m]
  channel: {kind: disk, range: 41 m}
  battery: 10 J

strategies:
  newest: {kind: spaces, label: no history}
  stream: {kind: spaces, history: stream}
  beta 50: {kind: spaces, label: β = 0.5, history: {kind: stream, beta: 0.5}}
  beta 80: {kind: spaces, label: β = 0.8, history: {kind: stream, beta: 0.8}}
  beta 95: {kind: spaces, label: β = 0.95, history: {kind: stream, beta: 0.95}}
  fixed 80: {kind: spaces, label: "β = 0.8, fixed", history: {kind: stream, beta: 0.8, fixed: true}}
  m 2: {kind: spaces, label: m = 2, scheme: &two {kind: buffered, arity: 2}, history: *two}
  m 4: {kind: spaces, label: m = 4, scheme: &four {kind: buffered, arity: 4}, history: *four}
  m 8: {kind: spaces, label: m = 8, scheme: &eight {kind: buffered, arity: 8}, history: *eight}
  merge beta 50: {kind: merge, label: "merge, β = 0.5", history: {kind: stream, beta: 0.5}}
  merge beta 80: {kind: merge, label: "merge, β = 0.8", history: {kind: stream, beta: 0.8}}
  merge m 4: {kind: merge, label: "merge, m = 4", scheme: *four, history: *four}

sweep:
  replications: 3
