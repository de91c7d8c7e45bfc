# Whether the history's length matters on Breakfast Actions, which is claim 8 of `crm claims`.
# The grids are those of breakfast.yaml.
name: breakfast-history
data: {source: breakfast, annotation: coarse}
feedback: immediate
learners: [nearest-mean]
methods:
  - single
  - macro: {distance: window, history: [1, 2, 5, 10, 20], thresholds: [10, 20, 30, 40, 50], select: ftl}
  - macro: {distance: label-share, history: [1, 2, 5, 10, 20], thresholds: [0.05, 0.1, 0.2, 0.5, 1], select: ftl}
