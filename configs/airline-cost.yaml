# What MACRO and exact WERM cost at the busiest airport, which is claim 19 of `crm claims`.
# WERM's time grows with the square of the flights: minutes for a few months, and far longer for a year.
name: airline-cost
data: {source: airline, year: 2007, airports: [ATL]}
feedback: immediate
learners: [sgd]
methods:
  - macro: {distance: label-share, history: 5, thresholds: 0.01}
  - werm: {distance: label-share, history: 5, smoothing: exp, gamma: 32}
