# Kuznetsov and Mohri's example: all linear forecasts of a simulated autoregression, under the squared loss.
# The discrepancy is 0 (Lemma 12), and the loss has no bound (section 8). See docs/bounds.md.
data:
  source: autoregression
  coefficients: [0, 0.5, 0.9]
  sizes: [10000, 100000, 1000000, 10000000]
  paths: 400 # so that 20 lie above the true gap's 95% quantile
methods:
  - lemma-10: {order: 1.75}
  - corollary-3
  - lemma-11: {order: 3}
