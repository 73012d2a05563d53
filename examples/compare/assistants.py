"""Two versions of a shop's assistant. The new one can also read the catalogue."""

from shop import calculate, create_shop_agent, look_up

old = create_shop_agent([calculate])
new = create_shop_agent([calculate, look_up])
