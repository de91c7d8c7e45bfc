name: mixing-bounds
seed: 0
data:
  source: mixing-chains
  mixing_times: [1.0, 4.0, 16.0, 64.0]
  theorem_2: true
  sizes: [100, 1000, 10000, 100000, 1000000]
  paths: 400
  points: 3
  noise: 0.1
  start: fixed
methods:
- theorem-1: {delta: 0.05}
- corollary-1: {delta: 0.05}
- theorem-3: {delta: 0.05}
- theorem-4: {delta: 0.05}
- corollary-2: {delta: 0.05, draws: 20}
- theorem-5:
    delta: 0.05
    trade_offs: [1.125, 1.5, 2.0, 4.0, 8.0, 16.0, 64.0, 256.0]
- corollary-3: {delta: 0.05}
- as-if-iid: {delta: 0.05}
