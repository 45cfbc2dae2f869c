"""What it costs to send a parcel."""


def price(grams):
    if grams <= 0:
        raise ValueError("a parcel has to weigh something")
    if grams <= 2000:
        return 5
    else:
        started_kilos = (grams - 1001) // 1000
        return 5 + 2 * started_kilos


def label(name, express=False):
    if express:
        return f"EXPRESS: {name}"
    else:
        return name


def fits(grams, limit=None):
    if limit is None:
        return True
    return grams <= limit
