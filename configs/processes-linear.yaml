# The true excess conditional risk of real learners on simulated linear models. See docs/processes.md.
data:
  source: processes
  processes: [switching-linear, drifting-linear]
  steps: 2000
  seeds: 5
learners: [sgd, ridge]
methods:
  - single
  - werm: {distance: oracle, smoothing: indicator, thresholds: 0.5}
  - macro: {distance: oracle, thresholds: 0.5}
  - werm: {distance: label-mean, history: 5, gamma: 10, budget: 500}
  - macro: {distance: label-mean, history: 5, thresholds: [0.02, 0.1, 0.5], select: ftl}
  - auto
