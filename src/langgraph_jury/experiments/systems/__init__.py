"""The systems that `compare` asks: loading them, telling versions apart, and calling them."""
