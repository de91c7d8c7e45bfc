name: airline-cost
seed: 0
data:
  source: airline
  airports: [ATL]
  clock: actual
  year: 2008
feedback: [immediate]
learners:
- sgd: {rate: 0.05}
methods:
- macro:
    distance: label-share
    history: 5
    select: []
    thresholds: [0.01]
    warm_start: parameters
    subroutine: last
- werm:
    distance: label-share
    history: 5
    select: []
    smoothing: exp
    gamma: [32.0]
    penalty: 0.001
