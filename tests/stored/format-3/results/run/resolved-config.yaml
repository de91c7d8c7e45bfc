name: run
seed: 0
data:
  source: airline
  airports: [ATL]
  clock: actual
  year: 2007
feedback: [delayed]
learners:
- sgd: {rate: 0.05}
methods:
- single
- no-change: {calibrated: false}
- macro:
    distance: label-share
    history: 5
    select: [ftl]
    thresholds: [0.1, 0.5]
    warm_start: parameters
    subroutine: last
