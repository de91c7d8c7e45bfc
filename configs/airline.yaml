# The thesis's airline experiment (section 4.1). Get the data with `crm fetch-data airline`.
name: airline
seed: 0
data: {source: airline, year: 2007, airports: [ATL, ORD, DFW, DEN]}
feedback: [immediate, delayed]
learners: [sgd, vw]
methods:
  - single
  - majority
  - no-change
  # Each grid runs from hundreds of models down to one.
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
  # Not in the thesis, which could not afford it. It runs with sgd's loss, and skips vw.
  - werm: {distance: label-share, history: 5, smoothing: exp, gamma: [2, 8, 32], budget: 1000, select: ftl}
  # Not in the thesis: one sgd model whose rate is chosen online.
  - single: {rates: auto}
