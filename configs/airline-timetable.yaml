# The thesis's airline experiment with the flights in the timetable's order. The thesis orders them by when
# they really left, which tells a model something of how late they are. The grids are those of airline.yaml.
name: airline-timetable
seed: 0
data: {source: airline, year: 2007, airports: [ATL, ORD, DFW, DEN], clock: scheduled}
feedback: [immediate, delayed]
learners: [sgd, vw]
methods:
  - single
  - majority
  - no-change
  - macro:
      distance: bottleneck
      history: 1
      thresholds: [0.45, 0.7, 1, 1.4, 2, 3, 5]
      select: [ftl, ewa]
  - macro:
      distance: label-share
      history: 5
      thresholds: [0.00001, 0.0001, 0.001, 0.01, 0.03, 0.1, 0.3, 1]
      select: [ftl, ewa]
  # Not in the thesis: one sgd model whose rate is chosen online.
  - single: {rates: auto}
