"""What one namespace is told never names another's objects."""

import pytest

from descheduler.privacy import for_namespace

NAMESPACES = {"shop", "bank", "kube-system"}


@pytest.mark.parametrize(
    "text",
    [
        "it may not share a zone with shop/web-1",
        "0/3 nodes fit: insufficient nvidia.com/gpu",
        "it does not tolerate the taint example.bank/retired:NoSchedule",
    ],
)
def test_its_own_pods_and_what_only_looks_like_a_name_are_kept(text):
    assert for_namespace(text, "shop", NAMESPACES) == text


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("it shuns bank/ledger-0", "it shuns a pod of another namespace"),
        ("(kube-system/Deployment/dns)", "(a pod of another namespace ..."),
        (
            "shop/web goes with bank/db-0, and PodDisruptionBudget vault allows none",
            "shop/web goes with a pod of another namespace ...",
        ),
    ],
)
def test_all_is_cut_from_another_namespaces_name_on(text, shown):
    assert for_namespace(text, "shop", NAMESPACES) == shown
