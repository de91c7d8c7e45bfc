name: processes
seed: 0
data:
  source: processes
  processes:
    iid:
      law: [0.3, 0.4, 0.3]
    polya:
      balls: [1.0, 2.0]
    complete-dependence:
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
    change-points:
      laws:
      - [0.7, 0.2, 0.1]
      - [0.1, 0.7, 0.2]
      - [0.2, 0.1, 0.7]
    drift:
      laws:
      - [0.9, 0.1]
      - [0.25, 0.75]
  steps: 2000
  seeds: 20
  tail: 0.25
feedback: [immediate]
learners: [constant]
methods:
- single
- werm:
    distance: oracle
    history: 1
    select: []
    smoothing: indicator
    thresholds: [0.05]
    penalty: 0.001
- werm:
    distance: last-labels
    history: 2
    select: []
    smoothing: indicator
    thresholds: [0.0]
    penalty: 0.001
- werm:
    distance: change-points
    history: 1
    select: []
    smoothing: indicator
    thresholds: [0.0]
    penalty: 0.001
- werm:
    distance: detected-changes
    history: 100
    select: []
    smoothing: indicator
    thresholds: [0.0]
    penalty: 0.001
- macro:
    distance: oracle
    history: 1
    select: []
    thresholds: [0.05, 0.2, 0.4]
    warm_start: parameters
    subroutine: last
- macro:
    distance: label-share
    history: 5
    select: [ftl]
    thresholds: [0.01, 0.1, 0.4]
    warm_start: parameters
    subroutine: last
