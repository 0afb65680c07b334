# Will 10 mm of rain or more fall tomorrow? Each of 49 Australian weather stations is a node, and one reading in
# ten has a label. The nodes learn in 2013, and raise alarms in 2014.
# Data: Australian Bureau of Meteorology, through the R package rattle. The field is made up.
name: rain
timing: continuous
rounds: 2
period: 365 d

data:
  kind: file
  path: ../../shared/data/weatherAUS/weatherAUS.csv.gz
  node: Location
  time: Date
  attributes: [Rainfall, WindGustSpeed, Humidity3pm, Pressure3pm, Temp3pm, MinTemp]
  label: {column: RISK_MM, bins: [10], names: [dry, wet]}
  positive: wet
  split: {kind: time, start: 2013-01-01}
  labels: {share: 0.1}

network:
  layout: {kind: grid, count: 49, area: [210 m, 210 m]}
  sink: [105 m, 0 m]
  channel: {kind: disk, range: 45 m}

alarms: {hold_off: 1 d, warm_up: 365 d}

strategies:
  humid: {kind: rule, when: "Humidity3pm > 80"}
  packed: packed
  local: local
  fedavg: fedavg
  merged: {kind: footprints, detector: linear}
  merged, 18 a week: {kind: footprints, detector: linear, false_alarms_per_week: 18}

sweep:
  replications: 5
