# What `crm demo` runs: the quick part of nyc.yaml, which goes on from these results.
name: nyc
data: {source: nyc, airports: [EWR, JFK, LGA]}
feedback: [immediate, delayed]
methods:
  - single
  - majority
  - no-change
  - macro: {distance: label-share, history: 5, thresholds: [0.001, 0.01, 0.1, 0.3, 1], select: [ftl, ewa]}
  - single: {rates: auto}
