# The true excess conditional risk of real learners on simulated logistic models. See docs/processes.md.
data:
  source: processes
  processes: [switching-logistic, drifting-logistic]
  steps: 2000
  seeds: 5
learners: sgd
methods:
  - single
  - werm: {distance: oracle, smoothing: indicator, thresholds: 0.5}
  - macro: {distance: oracle, thresholds: 0.5}
  - werm: {distance: label-share, history: 5, gamma: 10, budget: 500}
  - macro: {distance: label-share, history: 5, thresholds: [0.02, 0.1, 0.5], select: ftl}
  - auto
