def find_repeats(records):
    raise NotImplementedError
