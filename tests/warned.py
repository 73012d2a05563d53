def user_warnings(recorded):
    """`pytest.warns` also records the open sockets of earlier tests, if they are collected then."""
    return [str(each.message) for each in recorded if issubclass(each.category, UserWarning)]
