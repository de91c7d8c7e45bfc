name: mtlab-network
seed: [0, 1, 2]
data:
  source: simulated-tasks
  patterns: [identical, iid, alternating]
  tasks: 100
  rows: 10
  probe: 50
  unlabelled: 200
  noise: 0.05
  shift: 0.0
methods:
- independent:
    family: [linear, network]
    eta: 10.0
    hypotheses: 32
    hidden: 8
- pooled:
    family: [linear, network]
    eta: 10.0
    hypotheses: 32
    hidden: 8
- mtlab:
    family: [linear, network]
    eta: 10.0
    hypotheses: 32
    hidden: 8
- mtlab-ms:
    family: [linear, network]
    eta: 10.0
    hypotheses: 32
    hidden: 8
    distance: labelled
    thresholds: [0.3]
