"""Opening saved models of format 1, which are pickles of classes that no longer exist."""
