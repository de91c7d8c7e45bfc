name: processes-squared-bounds
seed: 0
data:
  source: processes
  processes:
    iid:
      law: [0.3, 0.7]
    periodic:
      pattern: [0, 1, 1]
    markov:
      transitions:
      - [0.1, 0.9]
      - [0.9, 0.1]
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
  steps: 100000
  seeds: 5
  tail: 0.25
  target: number
  delta: 0.05
feedback: [immediate]
learners:
- ridge: {penalty: 1.0}
methods:
- single
- macro:
    distance: oracle
    history: 1
    select: []
    thresholds: [0.01]
    warm_start: none
    subroutine: averaged
