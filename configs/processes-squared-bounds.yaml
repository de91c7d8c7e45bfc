# Theorem 3.8.9 beside the excess risk that it bounds: forecasts of 0s and 1s under the squared loss.
# Always forecasting ½ has an excess risk of at most 0.25, so a useful bound needs a small threshold and tens
# of thousands of rows for each model. `drift` never gives a model that many. See docs/processes.md.
data:
  source: processes
  processes:
    - iid: {law: [0.3, 0.7]}
    - periodic: {pattern: [0, 1, 1]}
    - markov: {transitions: [[0.1, 0.9], [0.9, 0.1]]}
    - hidden-regimes
    - drift
  target: number
  steps: 100000
  seeds: 5
  delta: 0.05
methods:
  - single # ERM
  - macro: {distance: oracle, thresholds: 0.01, subroutine: averaged, warm_start: none}
