name: processes-squared
seed: 0
data:
  source: processes
  processes:
    autoregressive: {coefficient: 0.9, noise: 1.0, lags: 0}
    hidden-regimes:
      transitions:
      - [0.98, 0.02]
      - [0.02, 0.98]
      laws:
      - [0.85, 0.15]
      - [0.2, 0.8]
    drift:
      laws:
      - [0.9, 0.1]
      - [0.25, 0.75]
  steps: 5000
  seeds: 5
  tail: 0.25
  target: number
feedback: [immediate]
learners:
- ridge: {penalty: 1.0}
methods:
- single
- werm:
    distance: oracle
    history: 1
    select: []
    smoothing: indicator
    thresholds: [1.0]
    penalty: 0.001
- werm:
    distance: oracle
    history: 1
    select: []
    smoothing: indicator
    thresholds: [1.0]
    penalty: 0.001
    narrowing: 0.33
- macro:
    distance: oracle
    history: 1
    select: []
    thresholds: [0.02, 0.2]
    warm_start: none
    subroutine: averaged
- macro:
    distance: label-mean
    history: 1
    select: [ftl]
    thresholds: [0.01, 0.1, 1.0]
    warm_start: parameters
    subroutine: last
