def add_intervals(setting, assembly, columns):
    pass
