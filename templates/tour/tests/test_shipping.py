import pytest
from shipping import fits, label, price


def test_light_parcels_have_one_price():
    assert price(1) == price(2000) == 5


def test_each_further_kilo_costs_more():
    assert [price(2001), price(3000), price(3001)] == [7, 7, 9]


def test_a_parcel_weighs_something():
    with pytest.raises(ValueError):
        price(0)


def test_express_is_on_the_label():
    assert label("Depot 4", express=True) == "EXPRESS: Depot 4"


def test_a_parcel_fits_up_to_the_limit():
    assert [fits(500), fits(500, limit=500), fits(501, limit=500)] == [True, True, False]
