"""What methods are run on: streams of labelled rows, their groups, and tasks."""
