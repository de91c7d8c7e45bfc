"""The loop over steps that every method runs in: kernels, stages, buffers and blocks."""
