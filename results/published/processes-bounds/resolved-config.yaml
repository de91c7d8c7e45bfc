name: processes-bounds
seed: 0
data:
  source: processes
  processes:
    iid:
      law: [0.3, 0.4, 0.3]
    periodic:
      pattern: [0, 0, 1, 2, 1]
    markov:
      transitions:
      - [0.05, 0.75, 0.1, 0.1]
      - [0.1, 0.05, 0.5, 0.35]
      - [0.1, 0.05, 0.35, 0.5]
      - [0.7, 0.1, 0.1, 0.1]
    hidden-regimes:
      transitions:
      - [0.98, 0.02]
      - [0.02, 0.98]
      laws:
      - [0.85, 0.15]
      - [0.2, 0.8]
    rotation: {turn: 0.381966011250105}
    drift:
      laws:
      - [0.9, 0.1]
      - [0.25, 0.75]
  steps: 10000
  seeds: 5
  tail: 0.25
  delta: 0.05
feedback: [immediate]
learners: [constant]
methods:
- single
- werm:
    distance: oracle
    history: 1
    select: []
    smoothing: indicator
    thresholds: [0.02]
    penalty: 0.001
- macro:
    distance: oracle
    history: 1
    select: []
    thresholds: [0.02]
    warm_start: none
    subroutine: last
- macro:
    distance: oracle
    history: 1
    select: []
    thresholds: [0.02]
    warm_start: none
    subroutine: lowest-score
