"""The one road from a file or a data frame to a stream: a sheet of cells, typed rows, and steps."""
