import pytest

from descheduler.cluster.usage import UsageQuery
from descheduler.planning.settings import Limits
from descheduler.policy.compile import InvalidPolicy, compile_policy, compile_resource
from descheduler.policy.presets import PRESETS
from descheduler.scheduling.profiles import Allocation, LoadRisk, SchedulerProfile, TargetLoad
from tests.policy.builders import STRAY, resource, running, stray_key_everywhere

PROMETHEUS = {"source": "Prometheus", "prometheus": {"url": "http://prometheus:9090"}}
BY_QUERY = {"metricsUtilization": {"source": "Prometheus", "prometheus": {"query": "load"}}}


def problems(spec):
    with pytest.raises(InvalidPolicy) as caught:
        compile_policy(spec)
    return caught.value.problems


def with_plugins(plugins, *configured):
    entries = [{"name": name} for name in configured]
    return compile_policy({"profiles": [{"pluginConfig": entries, "plugins": plugins}]})


def names(plugins):
    return [plugin.name for plugin in plugins]


def test_top_level_keys_become_settings():
    settings = compile_policy(
        {
            "nodeSelector": "pool in (a,b),!spot",
            "maxNoOfPodsToEvictPerNode": 1,
            "maxNoOfPodsToEvictPerNamespace": 2,
            "maxNoOfPodsToEvictTotal": 0,
            "gracePeriodSeconds": 30,
            "steering": True,
            "disruption": {"maxUnavailable": "25%", "replaceFirst": True},
        }
    ).settings
    assert settings.limits == Limits(total=0, per_node=1, per_namespace=2)
    assert settings.nodes.matches({"pool": "a"})
    assert not settings.nodes.matches({"pool": "a", "spot": ""})
    assert (settings.grace_seconds, settings.max_unavailable) == (30, "25%")
    assert settings.steering and settings.replace_first


def test_an_empty_policy_is_valid_and_says_that_it_does_nothing():
    policy = compile_policy({"profiles": None, "interval": None, "scheduler": {}})
    assert (policy.settings.profiles, policy.settings.schedulers) == ((), {})
    assert policy.settings.limits == Limits()
    assert policy.spec.cadence == "5m"
    assert policy.notices == ["no strategy is enabled, so nothing is evicted"]


def test_no_map_drops_an_unknown_key():
    for policy in stray_key_everywhere():
        with pytest.raises(InvalidPolicy, match=f"{STRAY}: unknown key"):
            compile_resource(policy)


def test_a_key_beside_spec_is_sent_under_it():
    with pytest.raises(InvalidPolicy, match="dryRun belongs under spec"):
        compile_resource(resource({}) | {"dryRun": True})


@pytest.mark.parametrize(
    ("spec", "path", "said"),
    [
        ({"maxNoOfPodsToEvictPerNodes": 1}, "maxNoOfPodsToEvictPerNodes", "EvictPerNode?"),
        ({"MaxNoOfPodsToEvictTotal": 1}, "MaxNoOfPodsToEvictTotal", "mean maxNoOfPodsToEvictTotal"),
        ({"dry_run": None}, "dry_run", "did you mean dryRun?"),
        ({"ignorePvcPods": True}, "ignorePvcPods", "in the args of DefaultEvictor"),
        ({"maxUnavailable": 1}, "maxUnavailable", "belongs under disruption"),
        ({"profiles": [{"dryRun": True}]}, "profiles[0].dryRun", "belongs further out"),
        ({"maxNoOfPodsToEvictTotal": -1}, "maxNoOfPodsToEvictTotal", "greater than or equal to 0"),
        ({"maxNoOfPodsToEvictTotal": "5"}, "maxNoOfPodsToEvictTotal", "expected a whole number"),
        ({"maxNoOfPodsToEvictTotal": True}, "maxNoOfPodsToEvictTotal", "found true"),
        ({"dryRun": "true"}, "dryRun", "expected true or false"),
        ({"nodeSelector": {"a": "b"}}, "nodeSelector", "expected text, found a map"),
        ({"nodeSelector": "a in b"}, "nodeSelector", "write it like"),
        ({"interval": "1d"}, "interval", "a day is 24h"),
        ({"interval": "0s"}, "interval", "too short"),
        ({"interval": "1m", "schedule": "@daily"}, "schedule", "both set"),
        ({"schedule": "* * * * * *"}, "schedule", "five fields"),
        ({"schedule": "0 0 31 2 *"}, "schedule", "bad day-of-month"),
        ({"timeZone": "Europe/Olso"}, "timeZone", "did you mean Europe/Oslo?"),
        ({"timeZone": "Europe"}, "timeZone", "not a time zone"),
        ({"windows": [{"start": "9:00", "end": "09:00"}]}, "windows[0].start", "never opens"),
        ({"windows": [{"days": ["sat"]}]}, "windows[0].days[0]", "did you mean Sat?"),
        ({"disruption": {"maxUnavailable": 0}}, "disruption.maxUnavailable", "set suspend"),
        ({"disruption": {"maxUnavailable": "101%"}}, "disruption.maxUnavailable", "1% to 100%"),
        ({"presets": ["BalanceLoad", "PackNodes"]}, "presets", "undo each other"),
        ({"presetEvictor": {"minReplicas": 2}}, "presetEvictor", "presets only"),
        ({"scheduler": {"scoring": "RequestedToCapacityRatio"}}, "scheduler.scoring", "a shape"),
        ({"scheduler": {"targetLoadPacking": {}}}, "scheduler.targetLoadPacking", "no effect"),
        ({"scheduler": {"others": [{}, {}]}}, "scheduler.others[0]", "described twice"),
        ({"metricsProviders": [PROMETHEUS] * 2}, "metricsProviders[1]", "set up twice"),
        ({"metricsProviders": [{"source": "Prometheus"}]}, "metricsProviders[0].source", ".url"),
        (running("TargetLoadPacking", BY_QUERY), "metricsProviders", "has no entry"),
        ({"profiles": [{}] * 101}, "profiles", "at most 100"),
        (
            {"profiles": [{"pluginConfig": [{"name": "removeduplicates"}]}]},
            "profiles[0].pluginConfig[0].name",
            "did you mean RemoveDuplicates?",
        ),
        (
            {"profiles": [{"plugins": {"balance": {"disabled": ["PodLifeTime"]}}}]},
            "profiles[0].plugins.balance.disabled[0]",
            "under plugins.deschedule",
        ),
        (
            {"profiles": [{"plugins": {"balance": {"enabled": ["RemoveDuplicates"]}}}]},
            "profiles[0].pluginConfig",
            "add {name: RemoveDuplicates}",
        ),
    ],
)
def test_a_mistake_is_reported_with_its_path_and_fix(spec, path, said):
    (problem,) = problems(spec)
    assert problem.path == f"spec.{path}"
    assert said in str(problem)


def test_every_mistake_is_reported_at_once():
    spec = running("PodLifeTime", {"states": ["running"], "exitCode": 1}, interval=5)
    assert [problem.at[-1] for problem in problems(spec)] == ["interval", 0, "exitCode"]


def test_a_password_in_a_url_is_refused_and_not_repeated():
    provider = {"source": "LoadWatcher", "loadWatcher": {"url": "http://me:hunter2@watcher"}}
    (problem,) = problems({"metricsProviders": [provider]})
    assert "authToken" in problem.fix
    assert "hunter2" not in str(problem)


def test_a_problem_stays_one_short_line_of_text():
    (problem,) = problems({"\x1b[2J\n" + "x" * 5000: 1})
    assert str(problem).isprintable()
    assert len(str(problem)) < 1000


def test_an_oversized_policy_is_refused():
    spec = running("RemoveDuplicates", {"namespaces": {"exclude": ["n" * 60] * 5000}})
    assert "larger than 256 KiB" in str(problems(spec)[0])


def test_default_evictor_is_at_three_points_by_default():
    (profile,) = with_plugins(
        {"preevictionfilter": {"enabled": ["DefaultEvictor"]}}
    ).settings.profiles
    assert names(profile.filter) == ["DefaultEvictor"]
    assert profile.filter == profile.pre_eviction_filter == profile.sort
    assert profile.pre_eviction_sort == ()


def test_evictor_points_can_be_switched_in_either_spelling():
    policy = with_plugins(
        {
            "filter": {"disabled": ["*"], "enabled": ["DefaultEvictor"]},
            "preevictionfilter": {"disabled": ["DefaultEvictor"]},
            "sort": {"disabled": ["*"]},
            "presort": {"enabled": ["DefaultEvictor"]},
        }
    )
    (profile,) = policy.settings.profiles
    assert names(profile.filter) == names(profile.pre_eviction_sort) == ["DefaultEvictor"]
    assert profile.pre_eviction_filter == profile.sort == ()
    assert any("disabled at preEvictionFilter" in notice for notice in policy.notices)


@pytest.mark.parametrize("disabled", ["RemoveDuplicates", "*"])
def test_a_disabled_strategy_does_not_run(disabled):
    point = {"enabled": ["RemoveDuplicates"], "disabled": [disabled]}
    policy = with_plugins({"balance": point}, "RemoveDuplicates")
    assert policy.settings.profiles[0].strategies == ()
    assert "both enabled and disabled" in policy.notices[-1]


def test_the_first_of_two_entries_is_used_and_runs_once():
    spec = running("RemoveDuplicates", {"excludeOwnerKinds": ["Job"], "kind": "Args"})
    spec["profiles"][0]["pluginConfig"] += [{"name": "RemoveDuplicates"}]
    spec["profiles"][0]["plugins"]["balance"]["enabled"] *= 2
    policy = compile_policy(spec)
    (strategy,) = policy.settings.profiles[0].strategies
    assert strategy.args.exclude_owner_kinds == ["Job"]
    assert "only the first entry is used" in policy.notices[0]


@pytest.mark.parametrize(
    ("spec", "said"),
    [
        (running("DefaultEvictor", {"nodeSelector": "a=b"}), "not the nodes to evict from"),
        (running("DefaultEvictor", {"nodeFit": False}), "turns off every check"),
        (running("RemoveFailedPods"), "maxLifetimeSeconds: 3600; podStatuses: Failed"),
        ({"maxNoOfPodsToEvictPerNode": 0}, "omit it for no limit"),
        (running("RemovePodsViolatingNodeTaints", {"includedTaints": []}), "narrows nothing"),
        ({"gracePeriodSeconds": 0}, "no time to shut down"),
    ],
)
def test_surprises_get_a_notice(spec, said):
    assert any(said in notice for notice in compile_policy(spec).notices)


@pytest.mark.parametrize("preset", PRESETS)
def test_a_preset_is_a_profile_with_the_preset_evictor(preset):
    policy = compile_policy({"presets": [preset], "presetEvictor": {"minReplicas": 3}})
    (profile,) = policy.settings.profiles
    assert (profile.name, names(profile.strategies)) == (preset, list(PRESETS[preset]))
    assert profile.filter[0].args.min_replicas == 3
    assert policy.notices == []


def test_schedulers_are_described_by_name():
    shape = [{"utilization": 0, "score": 0}, {"utilization": 100, "score": 10}]
    gke = "gke.io/optimize-utilization-scheduler"
    scheduler = {
        "scoring": "RequestedToCapacityRatio",
        "resources": [{"name": "nvidia.com/gpu", "weight": 3}],
        "shape": shape,
        "others": [
            {"schedulerName": gke, "percentageOfNodesToScore": 100},
            {"schedulerName": "risk", "scoring": "LoadVariationRiskBalancing"},
            {
                "schedulerName": "load",
                "scoring": "TargetLoadPacking",
                "targetLoadPacking": BY_QUERY | {"defaultRequests": {"cpu": "250m"}},
            },
        ],
    }
    ratio = Allocation("RequestedToCapacityRatio", (("nvidia.com/gpu", 3),), ((0, 0), (100, 10)))
    settings = compile_policy({"scheduler": scheduler, "metricsProviders": [PROMETHEUS]}).settings
    assert settings.schedulers == {
        "default-scheduler": SchedulerProfile(ratio),
        gke: SchedulerProfile(Allocation("MostAllocated"), 100),
        "risk": SchedulerProfile(LoadRisk(UsageQuery("KubernetesMetrics"))),
        "load": SchedulerProfile(TargetLoad(UsageQuery("Prometheus", (("cpu", "load"),)), 40, 250)),
    }
