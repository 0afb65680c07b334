# Will it rain tomorrow? Six years of 49 Australian weather stations, replayed a quarter at a time and always
# scored on the quarter that follows. Data: Australian Bureau of Meteorology, through the R package rattle.
# No mote's radio spans these distances. Each hop is priced as a CC2420's, without its sleep, so that
# only the ratios of the energies mean anything.
name: weather
rounds: 24
period: 91 d

data:
  kind: file
  path: ../../shared/data/weatherAUS/weatherAUS.csv.gz
  node: Location
  label: RainTomorrow
  attributes: [Rainfall, WindGustSpeed, Humidity9am, Humidity3pm, Pressure9am, Pressure3pm, MinTemp, Temp3pm]
  split: {kind: time, start: 2018-01-01}

network:
  layout: {kind: file, path: ../../shared/data/weatherAUS/locationsAUS.csv}
  sink: {latitude: -35.3, longitude: 149.1}
  channel: {kind: disk, range: 1500 km}
  radio: {kind: cc2420, sleep: 0 W}

learner: {kind: tree, leaves: 8}

strategies:
  readings: {kind: readings, learner: &forest {kind: forest, trees: 15, leaves: 64}}
  merge: merge
  footprints: footprints
  spaces: spaces
  averages: averages
  local: local
  readings, fading: {kind: readings, learner: *forest, history: &fading {kind: stream, beta: 0.8}}
  merge, fading: {kind: merge, history: *fading}
  averages, fading: {kind: averages, history: *fading}
