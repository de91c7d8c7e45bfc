# mtlab-airline.yaml over several seeds, each with its own split of the rows. See docs/multitask.md.
seed: [0, 1, 2]
data: {source: nyc-tasks, test: 0.3, probe: 0.2}
methods:
  # The rates that the bounds suggest.
  - independent
  - pooled
  - mtlab
  - mtlab-ms: {distance: labelled, thresholds: 0.3}
  - mtlab-ms: {distance: unlabelled, thresholds: 0.5}
  # Larger ones, chosen in hindsight on EWR, which make the predictors nearly deterministic.
  - independent: {eta: 1000}
  - pooled: {eta: 10}
  - mtlab: {eta: 100}
  - mtlab-ms: {distance: labelled, thresholds: 0.3, eta: 100}
