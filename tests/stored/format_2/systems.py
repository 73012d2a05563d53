def terse(question):
    return "No idea."
