# MTLAB with the stochastic network of section 5.5, beside linear predictors. See docs/multitask.md.
seed: [0, 1, 2]
data:
  source: simulated-tasks
  patterns: [identical, iid, alternating]
  tasks: 100
  rows: 10
methods: # all at one η, since the default is so small that 100 tasks barely move the prior
  - independent: {family: [linear, network], hidden: 8, eta: 10}
  - pooled: {family: [linear, network], hidden: 8, eta: 10}
  - mtlab: {family: [linear, network], hidden: 8, eta: 10}
  - mtlab-ms: {family: [linear, network], hidden: 8, eta: 10, distance: labelled, thresholds: 0.3}
