# The methods of mtlab.yaml over several seeds, and again at a larger η. See docs/multitask.md.
seed: [0, 1, 2]
data:
  source: simulated-tasks
  tasks: 1000
  rows: 10
  shift: 1
methods:
  - independent: {family: finite}
  - pooled: {family: finite}
  - mtlab: {family: finite}
  - mtlab-ms: {family: finite, distance: discrepancy, thresholds: 0.05}
  - mtlab-ms: {family: finite, distance: labelled, thresholds: 0.3}
  - mtlab-ms: {family: finite, distance: unlabelled, thresholds: 0.2}
  - independent: {family: finite, eta: 100}
  - pooled: {family: finite, eta: 10}
  - mtlab: {family: finite, eta: 10}
  - mtlab-ms: {family: finite, distance: labelled, thresholds: 0.3, eta: 10}
