data: {source: airline, airports: ATL}
methods: [single, no-change, {macro: {distance: label-share, thresholds: [0.1, 0.5], select: ftl}}]
