name: breakfast
seed: 0
data: {source: breakfast, annotation: coarse}
feedback: [immediate]
learners: [nearest-mean]
methods:
- single
- majority: {calibrated: false}
- no-change: {calibrated: false}
- macro:
    distance: window
    history: 5
    select: [ftl, ewa]
    thresholds: [10.0, 20.0, 30.0, 40.0, 50.0]
    warm_start: parameters
    subroutine: last
- macro:
    distance: label-share
    history: 5
    select: [ftl, ewa]
    thresholds: [0.05, 0.1, 0.2, 0.5, 1.0]
    warm_start: parameters
    subroutine: last
- werm:
    distance: window
    history: 5
    select: [ftl]
    smoothing: exp
    gamma: [0.25, 1.0]
    budget: 16
    penalty: 0.001
- werm:
    distance: label-share
    history: 5
    select: [ftl]
    smoothing: exp
    gamma: [8.0, 32.0]
    budget: 16
    penalty: 0.001
