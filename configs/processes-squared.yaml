# Constant forecasts under the squared loss, with Corollary 3.8.5's narrowing smoothing. See docs/processes.md.
data:
  source: processes
  processes: [autoregressive, hidden-regimes, drift]
  target: number
  steps: 5000
  seeds: 5
methods:
  - single # ERM
  - werm: {distance: oracle, smoothing: indicator, thresholds: 1}
  - werm: {distance: oracle, smoothing: indicator, thresholds: 1, narrowing: 0.33}
  - macro: {distance: oracle, thresholds: [0.02, 0.2], subroutine: averaged, warm_start: none}
  - macro: {distance: label-mean, history: 1, thresholds: [0.01, 0.1, 1], select: ftl}
