import pytest

from descheduler.cluster.quantities import LIMIT, parse


@pytest.mark.parametrize(
    ("quantity", "resource", "expected"),
    [
        ("500m", "cpu", 500),
        ("0.1", "cpu", 100),
        (0.3, "cpu", 300),
        (2, "cpu", 2000),
        ("1500001n", "cpu", 2),
        ("250u", "cpu", 1),
        ("1.5Gi", "memory", 1_610_612_736),
        ("1k", "memory", 1000),
        ("129e6", "memory", 129_000_000),
        ("12E3", "memory", 12_000),
        ("+.5Ki", "memory", 512),
        ("100m", "memory", 1),
        ("0", "memory", 0),
        ("-5", "memory", 0),
        ("1E", "memory", LIMIT),
        ("8Ei", "cpu", LIMIT),
        ("1e999999999999", "memory", LIMIT),
        ("1e-999999999999", "memory", 1),
    ],
)
def test_parse(quantity, resource, expected):
    assert parse(quantity, resource) == expected


@pytest.mark.parametrize("text", ["", "Gi", "1GB", "1K", "1 Gi", "1,5", "NaN", "1e", "--1"])
def test_other_text_is_refused(text):
    with pytest.raises(ValueError, match="not a quantity"):
        parse(text)
