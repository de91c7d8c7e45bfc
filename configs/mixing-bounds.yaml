# The bounds of Kuznetsov and Mohri against the true gap on simulated Markov chains. See docs/bounds.md.
name: mixing-bounds
data:
  source: mixing-chains
  mixing_times: [1, 4, 16, 64]
  theorem_2: true # adds the process that never mixes
  sizes: [100, 1000, 10000, 100000, 1000000]
  paths: 400 # so that 20 lie above the true gap's 95% quantile
methods: [theorem-1, corollary-1, theorem-3, theorem-4, corollary-2, theorem-5, corollary-3, as-if-iid]
