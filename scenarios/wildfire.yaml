# Which way of watching a forest catches fires soonest, with the fewest false alarms? The forest is made up,
# and burns far more often than a real one, so that six weeks hold enough fires to count.
# `wsnmerge sweep` asks which strategy meets the demands below.
name: wildfire
timing: continuous
duration: 42 d
period: 3 d

data:
  kind: wildfire
  fires_per_year: 200
  labels: {share: 0.1, delay: 1 d}  # someone confirms one reading in ten, a day later

network:
  layout: {kind: grid, count: 25, area: [1 km, 1 km]}
  channel: {kind: log-normal, loss: 7.7 dB, exponent: 3.76}
  radio: sx1262
  mac: lorawan
  mote: stm32wl
  battery: {cell: li-socl2-aa}

alarms: {confirm: 1, hold_off: 1 h, warm_up: 9 d}  # the first fires teach the models

strategies:
  fixed: {kind: rule, when: "temperature > 50"}
  packed: {kind: packed, history: stream, learner: {kind: extra-trees, trees: 10}}
  local: {kind: local, history: stream}
  merged: {kind: footprints, history: stream, detector: linear}

sweep:
  replications: 3
  demands: {event_recall: 0.9, detection_delay: 10 min, false_alarms_per_week: 1, lifetime: 2 years}
