class Branching:
    pass
