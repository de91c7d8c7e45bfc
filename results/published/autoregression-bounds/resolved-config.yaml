name: autoregression-bounds
seed: 0
data:
  source: autoregression
  coefficients: [0.0, 0.5, 0.9]
  lags: 1
  sizes: [10000, 100000, 1000000, 10000000]
  paths: 400
  start: stationary
methods:
- lemma-10: {delta: 0.05, order: 1.75}
- corollary-3: {delta: 0.05}
- lemma-11: {delta: 0.05, order: 3.0}
