"""The daily job: a model that is fed a table file by file."""
