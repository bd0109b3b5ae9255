import json
import random
from datetime import date

import pytest

from react_engine.core.validators.figures import check_figures

TODAY = date(2027, 1, 2)


def generate_prices(rng, count):
    return [rng.randrange(500, 50000) / 100 for _ in range(count)]


def test_sum_or_difference_of_stated_prices_is_verified(build_evidence):
    rng = random.Random(0)
    for _ in range(50):
        prices = generate_prices(rng, 30)
        evidence = build_evidence(json.dumps([{"price": price} for price in prices]))
        items = rng.sample(prices, rng.randrange(2, 7))
        listing = "".join(f"- Item: ${price:.2f}\n" for price in items)
        assert not check_figures(f"{listing}Total: ${sum(items):.2f}", evidence, TODAY).rejected
        answer = f"Old: ${items[0]:.2f}, new: ${items[1]:.2f}, difference: ${abs(items[0] - items[1]):.2f}"
        assert not check_figures(answer, evidence, TODAY).rejected


@pytest.mark.parametrize("price_count", [3, 10, 100])
def test_invented_amount_rarely_matches_a_calculation(build_evidence, price_count):
    rng = random.Random(price_count)
    verified_count = 0
    for _ in range(20):
        prices = [round(price) for price in generate_prices(rng, price_count)]
        evidence = build_evidence(json.dumps([{"price": price} for price in prices]))
        for _ in range(10):
            answer = f"They cost ${prices[0]} and ${prices[1]}. Your total refund is ${rng.randrange(5, 900)}."
            labels = check_figures(answer, evidence, TODAY).sources.values()
            verified_count += any(label.startswith("calculated") for label in labels)
    assert verified_count <= 6
