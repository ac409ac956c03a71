"""Must pass before a change is kept: all else being equal, a larger house costs more."""

import random

import model
from evaluate import generate_sale

rng = random.Random(1)
sales = [generate_sale(rng) for _ in range(200)]
small = model.House(area=80, plot=300, rooms=3, condition=3, age=40, east=0, north=0)
prices = model.predict([house for house, _ in sales], [price for _, price in sales], [small, small._replace(area=160)])
assert 0 < prices[0] < prices[1], prices
