name: breakfast-history
seed: 0
data: {source: breakfast, annotation: coarse}
feedback: [immediate]
learners: [nearest-mean]
methods:
- single
- macro:
    distance: window
    history: 1
    select: [ftl]
    thresholds: [10.0, 20.0, 30.0, 40.0, 50.0]
    warm_start: parameters
    subroutine: last
- macro:
    distance: window
    history: 2
    select: [ftl]
    thresholds: [10.0, 20.0, 30.0, 40.0, 50.0]
    warm_start: parameters
    subroutine: last
- macro:
    distance: window
    history: 5
    select: [ftl]
    thresholds: [10.0, 20.0, 30.0, 40.0, 50.0]
    warm_start: parameters
    subroutine: last
- macro:
    distance: window
    history: 10
    select: [ftl]
    thresholds: [10.0, 20.0, 30.0, 40.0, 50.0]
    warm_start: parameters
    subroutine: last
- macro:
    distance: window
    history: 20
    select: [ftl]
    thresholds: [10.0, 20.0, 30.0, 40.0, 50.0]
    warm_start: parameters
    subroutine: last
- macro:
    distance: label-share
    history: 1
    select: [ftl]
    thresholds: [0.05, 0.1, 0.2, 0.5, 1.0]
    warm_start: parameters
    subroutine: last
- macro:
    distance: label-share
    history: 2
    select: [ftl]
    thresholds: [0.05, 0.1, 0.2, 0.5, 1.0]
    warm_start: parameters
    subroutine: last
- macro:
    distance: label-share
    history: 5
    select: [ftl]
    thresholds: [0.05, 0.1, 0.2, 0.5, 1.0]
    warm_start: parameters
    subroutine: last
- macro:
    distance: label-share
    history: 10
    select: [ftl]
    thresholds: [0.05, 0.1, 0.2, 0.5, 1.0]
    warm_start: parameters
    subroutine: last
- macro:
    distance: label-share
    history: 20
    select: [ftl]
    thresholds: [0.05, 0.1, 0.2, 0.5, 1.0]
    warm_start: parameters
    subroutine: last
