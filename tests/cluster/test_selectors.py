import pytest

from descheduler.cluster.selectors import parse_selector

LABELS = {"app": "web", "example.com/tier": "front", "rank": "5", "empty": ""}


@pytest.mark.parametrize(
    ("text", "matches"),
    [
        ("", True),
        ("app=web", True),
        (" app == web , example.com/tier ", True),
        ("app!=web", False),
        ("other!=web", True),
        ("app in (db, web),rank>4", True),
        ("app notin(db,web)", False),
        ("rank<5", False),
        ("!app", False),
        ("!other", True),
        ("empty=", True),
        ("app=", False),
    ],
)
def test_string_form(text, matches):
    assert parse_selector(text).matches(LABELS) is matches


@pytest.mark.parametrize(
    "text", ["app=web,", ",", "app web", "app in web", "a=b=c", "rank>x", "-a=b", "a=-b", "a: b"]
)
def test_malformed(text):
    with pytest.raises(ValueError, match=r"expected|valid|integer"):
        parse_selector(text)
