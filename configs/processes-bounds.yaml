# Theorems 3.8.4, 3.8.8 and 3.8.10 beside the excess risk that they bound. See docs/processes.md.
data:
  source: processes
  processes: [iid, periodic, markov, hidden-regimes, rotation, drift]
  steps: 10000
  seeds: 5
  delta: 0.05
methods:
  - single # ERM
  - werm: {distance: oracle, smoothing: indicator, thresholds: 0.02}
  - macro: {distance: oracle, thresholds: 0.02, warm_start: none}
  - macro: {distance: oracle, thresholds: 0.02, subroutine: lowest-score, warm_start: none}
