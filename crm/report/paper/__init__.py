"""Tables and figures as a paper wants them, for every kind of experiment."""
