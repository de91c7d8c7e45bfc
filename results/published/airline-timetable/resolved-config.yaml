name: airline-timetable
seed: 0
data:
  source: airline
  airports: [ATL, ORD, DFW, DEN]
  clock: scheduled
  year: 2008
feedback: [immediate, delayed]
learners:
- sgd: {rate: 0.05}
- vw
methods:
- single
- majority: {calibrated: false}
- no-change: {calibrated: false}
- macro:
    distance: bottleneck
    history: 1
    select: [ftl, ewa]
    thresholds: [0.45, 0.7, 1.0, 1.4, 2.0, 3.0, 5.0]
    warm_start: parameters
    subroutine: last
- macro:
    distance: label-share
    history: 5
    select: [ftl, ewa]
    thresholds: [1.0e-05, 0.0001, 0.001, 0.01, 0.03, 0.1, 0.3, 1.0]
    warm_start: parameters
    subroutine: last
- single:
    rates: [0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0]
