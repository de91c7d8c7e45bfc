# The airline experiment on the 2013 flights from New York, which need no download.
name: nyc
seed: 0
data: {source: nyc, airports: [EWR, JFK, LGA]}
feedback: [immediate, delayed]
learners: [sgd, vw]
methods:
  - single
  - majority
  - no-change
  - macro:
      distance: bottleneck
      history: 1
      thresholds: [1, 1.5, 2.5, 5]
      select: [ftl, ewa]
  - macro:
      distance: label-share
      history: 5
      thresholds: [0.001, 0.01, 0.1, 0.3, 1]
      select: [ftl, ewa]
  - werm: {distance: label-share, history: 5, smoothing: exp, gamma: [8, 32], budget: 400, select: ftl}
  # Not in the thesis: one sgd model whose rate is chosen online.
  - single: {rates: auto}
