import json
from random import Random
from textwrap import dedent, indent

import pytest
import yaml

from descheduler.policy.compile import InvalidPolicy
from descheduler.policy.convert import resources
from descheduler.policy.formats import Form, read_policies
from descheduler.policy.syntax import MAX_FILE_BYTES, dump
from tests.policy.builders import EXAMPLES, resource, running

HEAD = "apiVersion: descheduler/v1alpha2\nkind: DeschedulerPolicy\n"
OLD_HEAD = HEAD.replace("alpha2", "alpha1")
BODY = """\
maxNoOfPodsToEvictTotal: 7
profiles:
  - name: main
    pluginConfig:
      - name: RemoveDuplicates
        args:
          namespaces: {exclude: [billing]}
    plugins:
      balance: {enabled: [RemoveDuplicates]}
"""
SPEC = yaml.safe_load(BODY)
VALUES = "deschedulerPolicy:\n" + indent(BODY, "  ")
OURS = "apiVersion: descheduler.io/v1beta1\nkind: DeschedulerPolicy\nmetadata: {name: ours}\n"


def config_map(text):
    head = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: held}\ndata:\n  run.sh: 'a: [b'\n"
    return f"{head}  policy.yaml: |\n{indent(text, '    ')}"


def release(values):
    head = "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: flux}\n"
    return f"{head}spec:\n  interval: 2h\n  suspend: true\n  values:\n{indent(values, '    ')}"


FORMS = {
    "resource": (OURS + "spec:\n" + indent(BODY, "  "), Form.RESOURCE, "ours"),
    "upstream": (HEAD + BODY, Form.V1ALPHA2, "default"),
    "config map": (config_map(HEAD + BODY), Form.CONFIG_MAP, "held"),
    "values": ("image: {tag: '${TAG}'}\n" + VALUES, Form.HELM_VALUES, "default"),
    "subchart": ("ops:\n  tidy:\n" + indent(VALUES, "    "), Form.HELM_VALUES, "default"),
    "values in a config map": (config_map(VALUES), Form.HELM_VALUES, "held"),
    "release": (
        "---\napiVersion: v1\nkind: Secret\n---\n" + release(VALUES),
        Form.HELM_RELEASE,
        "flux",
    ),
}


def read(text):
    (found,) = read_policies(text if isinstance(text, bytes) else text.encode(), "p.yaml")
    return found


def converted(text):
    return resources([read(text)])[0]["spec"]


def refusal(text):
    with pytest.raises(InvalidPolicy) as caught:
        read(text)
    return str(caught.value)


@pytest.mark.parametrize(("text", "form", "name"), FORMS.values(), ids=FORMS)
def test_every_form_gives_the_same_policy(text, form, name):
    found = read(text)
    assert (found.form, found.name, found.written, found.notices) == (form, name, SPEC, [])
    listing = {"apiVersion": "v1", "kind": "List", "items": list(yaml.safe_load_all(text))}
    assert read(json.dumps(listing, indent="\t")).written == SPEC


@pytest.mark.parametrize("text", [text for text, *_ in FORMS.values()], ids=FORMS)
def test_every_form_names_the_line_of_a_mistake(text):
    line = text[: text.index("exclude")].count("\n") + 1
    message = refusal(text.replace("exclude", "exlude"))
    assert message.startswith(f"p.yaml:{line}: ")
    assert message.endswith("args.namespaces.exlude: unknown key; did you mean exclude?")


@pytest.mark.parametrize(
    "saved",
    [
        (HEAD + BODY).replace("\n", "\r\n").encode("utf-8-sig"),
        (HEAD + BODY).encode("utf-16"),
        json.dumps({"note": "\N{BROOM}", "deschedulerPolicy": SPEC}),
        f"# ours\n---\n{HEAD}{BODY}\n...\n---\n# nothing\n",
        HEAD + BODY.replace(": 7", ": 7e+00") + "nodeSelector:\nmetricsProviders: []\n",
        HEAD + BODY.replace("{exclude: [billing]}", "{<<: {exclude: [a]}, exclude: [billing]}"),
        "shared: &shared [billing]\n" + VALUES.replace("[billing]", "*shared"),
    ],
)
def test_files_as_people_save_them(saved):
    assert converted(saved) == SPEC


def test_an_unquoted_time_is_a_time():
    spec = converted(OURS + "spec: {windows: [{start: 22:00, end: 5:30}]}")
    assert spec == {"windows": [{"start": "22:00", "end": "5:30"}]}


LAUGHS = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30))
CHAIN = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(300))
REFUSED = {
    "p.yaml: the file is empty": "# nothing\n",
    "found no DeschedulerPolicy": release("kind: Deployment\n"),
    "p.yaml:12: maxNoOfPodsToEvictTotal: the key is repeated from line 3": HEAD + BODY + BODY,
    "p.yaml:1: apiVersion: it is required": "kind: DeschedulerPolicy\n" + BODY,
    "add apiVersion: descheduler/v1alpha1": "strategies: {}",
    "unknown version 'descheduler/v2'": HEAD.replace("v1alpha2", "v2") + BODY,
    "profiles belongs under spec": OURS + BODY,
    "it belongs under deschedulerPolicy": "deschedulerPolicy: {}\n" + BODY,
    "profiles is set too": VALUES + "  strategies: {PodLifeTime: {enabled: false}}",
    "p.yaml:3: maxNoOfPodsToEvictTotal: it holds an": HEAD + BODY.replace("7", "${MOST}"),
    "p.yaml:3: maxNoOfPodsToEvictTotal: it holds an u": HEAD + BODY.replace("7", "{{ .most }}"),
    "p.yaml:5: profiles[0].name: it holds an": HEAD + BODY.replace("main", "'{{ .name }}'"),
    "p.yaml:9: it holds an unfilled": HEAD + BODY.replace("billing", "${TEAM}"),
    "p.yaml:1: cmdOptions.dry-run: expected true or": "cmdOptions: {dry-run: maybe}\n" + VALUES,
    "metadata.name: 'Ours' is not a name": OURS.replace("ours", "Ours"),
    "metadata.dryRun: unknown key": OURS.replace("ours", "ours, dryRun: true"),
    "remove the Markdown fence": f"```yaml\n{HEAD}```",
    "no-break spaces": HEAD.replace(" ", "\xa0", 1),
    "p.yaml:4: not valid YAML": HEAD + "profiles:\n\t- name: a\n",
    "save the file as UTF-8": (HEAD + "# café\n").encode("latin-1"),
    "constructor for the tag '!vault'": HEAD + "nodeSelector: !vault a",
    "does not suit its YAML tag": HEAD + "gracePeriodSeconds: !!int five",
    "larger than 4 MiB": b" " * (MAX_FILE_BYTES + 1),
    "more than 200,000 values": LAUGHS,
    "with its aliases expanded": "a: &a [*a]",
    "nested more than 100 levels": "[" * 500,
    "levels deep": CHAIN,
}


@pytest.mark.parametrize("said", REFUSED)
def test_a_bad_file_is_refused_with_its_cause(said):
    assert said in refusal(REFUSED[said])


def test_one_bad_document_refuses_the_file():
    assert "dryrun" in refusal(f"{HEAD}{BODY}---\n{HEAD}dryrun: true\n")


@pytest.mark.parametrize(
    ("values", "carried"),
    [
        ("kind: Deployment\ndeschedulingInterval: 9m\nschedule: '@daily'", {"interval": "9m"}),
        ("deschedulingInterval: 9m", {}),
        (
            "schedule: 5 4 * * *\ntimeZone: Asia/Tokyo\ndeschedulingInterval: 9m\nsuspend: true",
            {"schedule": "5 4 * * *", "timeZone": "Asia/Tokyo", "suspend": True},
        ),
        ("cmdOptions: {v: 4, dry-run: }", {"dryRun": True}),
        ("cmdOptions: {dry_run: 'True'}", {"dryRun": True}),
        ("cmdOptions: {dry-run: false}", {}),
        ("command: [/bin/descheduler, --dry-run]", {"dryRun": True}),
        ("cmdOptions: {descheduling-interval: 1h}\nschedule: '@daily'", {"interval": "1h"}),
    ],
)
def test_the_charts_launch_settings_carry_over(values, carried):
    assert converted(release(f"{values}\n{VALUES}")) == SPEC | carried


def test_rendered_manifests_give_the_schedule_and_dry_run():
    job = """
        ---
        apiVersion: batch/v1
        kind: CronJob
        spec:
          schedule: "*/20 * * * *"
          jobTemplate:
            spec:
              template:
                spec:
                  volumes: [{name: policy, configMap: {name: held}}]
                  containers: [{args: [--policy-config-file, /p/policy.yaml, --dry-run, --v, "3"]}]
    """
    text = config_map(HEAD + BODY) + dedent(job)
    assert converted(text) == SPEC | {"schedule": "*/20 * * * *", "dryRun": True}
    assert converted(text.replace("configMap: {name: held}", "configMap: {name: other}")) == SPEC


def old(name, params, **root):
    return OLD_HEAD + dump([root | {"strategies": {name: {"enabled": True, "params": params}}}])


APP = {"matchLabels": {"app": "web"}}
BOUNDS = {"thresholds": {"cpu": 5}, "targetThresholds": {"cpu": 9}}


@pytest.mark.parametrize(
    ("name", "params", "args", "evictor"),
    [
        (
            "LowNodeUtilization",
            {
                "nodeResourceUtilizationThresholds": BOUNDS,
                "namespaces": {"exclude": ["a"]},
                "labelSelector": APP,
                "thresholdPriority": 0,
            },
            BOUNDS | {"evictableNamespaces": {"exclude": ["a"]}},
            {"labelSelector": APP, "priorityThreshold": {"value": 0}},
        ),
        (
            "HighNodeUtilization",
            {"nodeResourceUtilizationThresholds": BOUNDS},
            {"thresholds": {"cpu": 5}},
            {},
        ),
        (
            "RemoveDuplicates",
            {"removeDuplicates": {"excludeOwnerKinds": ["Job"]}, "labelSelector": APP},
            {"excludeOwnerKinds": ["Job"]},
            {"labelSelector": APP},
        ),
        (
            "RemovePodsViolatingNodeTaints",
            {"includedTaints": ["gpu"], "labelSelector": APP, "failedPods": {}},
            {"includedTaints": ["gpu"], "labelSelector": APP},
            {},
        ),
        (
            "PodLifeTime",
            {"podLifeTime": {"podStatusPhases": ["Pending"], "states": ["Error"]}, "nodeFit": True},
            {"states": ["Pending", "Error"]},
            {"nodeFit": True},
        ),
        (
            "RemovePodsViolatingTopologySpreadConstraint",
            {"includeSoftConstraints": True, "thresholdPriorityClassName": "high"},
            {"constraints": ["DoNotSchedule", "ScheduleAnyway"]},
            {"priorityThreshold": {"name": "high"}},
        ),
        (
            "RemoveFailedPods",
            {"failedPods": {"minPodLifetimeSeconds": 0}},
            {"minPodLifetimeSeconds": 0},
            {},
        ),
    ],
)
def test_v1alpha1_loses_no_restriction(name, params, args, evictor):
    spec = converted(old(name, params, ignorePvcPods=True, nodeSelector="a=b"))
    (profile,) = spec.pop("profiles")
    assert spec == {"nodeSelector": "a=b"}
    assert profile["pluginConfig"] == [
        {"name": "DefaultEvictor", "args": evictor | {"ignorePvcPods": True}},
        {"name": name, "args": args},
    ]
    assert list(profile["plugins"].values()) == [{"enabled": [name]}]


@pytest.mark.parametrize(
    ("name", "params", "said"),
    [
        ("PodLifetime", {}, ":4: strategies.PodLifetime: v1alpha1 has no such strategy; did you"),
        (
            "PodLifeTime",
            {"maxPodLifeTimeSeconds": 5},
            "at params.podLifeTime.maxPodLifeTimeSeconds",
        ),
        (
            "PodLifeTime",
            {"podLifeTime": {"states": ["Ok"]}},
            ":9: strategies.PodLifeTime.params.pod",
        ),
        ("RemoveFailedPods", {"excludedTaints": ["a"]}, "not a parameter of RemoveFailedPods"),
        ("RemoveDuplicates", {"namespace": None}, "did you mean namespaces?"),
        ("RemoveDuplicates", [], "params: expected a map"),
        ("HighNodeUtilization", {}, "nodeResourceUtilizationThresholds.thresholds: it is required"),
    ],
)
def test_v1alpha1_mistakes_are_reported_where_they_were_written(name, params, said):
    assert said in refusal(old(name, params))


def test_the_shape_decides_the_version():
    strategies = (
        "{RemoveDuplicates: {enabled: true}, PodLifeTime: {enabled: false, params: {x: 1}}}"
    )
    text = "deschedulerPolicyAPIVersion: descheduler/v1alpha2\n"
    found = read(f"{text}deschedulerPolicy:\n  strategies: {strategies}")
    assert [p.name for p in found.policy.settings.profiles] == ["strategy-RemoveDuplicates-profile"]
    assert "Helm may have merged chart defaults" in found.notices[0]
    assert "read by its shape as descheduler/v1alpha1" in found.notices[1]

    found = read(f"{HEAD}{BODY}strategies: {strategies}")
    assert found.written == SPEC
    assert "strategies is ignored" in found.notices[0]


def test_convert_prints_only_what_is_set():
    spec = running("RemoveFailedPods", {"minPodLifetimeSeconds": 3600, "kind": "A", "reasons": []})
    (profile,) = spec["profiles"]
    profile["pluginConfig"] += [{"name": "DefaultEvictor", "args": {"nodeFit": {"volumes": True}}}]
    profile["plugins"] |= {"preevictionfilter": {"enabled": ["DefaultEvictor"]}, "balance": None}
    spec |= {"dryRun": False, "maxNoOfPodsToEvictTotal": 0, "metricsCollector": {"enabled": False}}
    assert converted(HEAD + dump([spec])) == {
        "maxNoOfPodsToEvictTotal": 0,
        "profiles": [
            {
                "name": "main",
                "pluginConfig": [{"name": "RemoveFailedPods"}],
                "plugins": {"deschedule": {"enabled": ["RemoveFailedPods"]}},
            }
        ],
    }


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_converting_keeps_the_meaning(example):
    before = read(example.read_bytes())
    after = read(dump(resources([before])))
    assert after.policy.spec == before.policy.spec


def places(value):
    entries = value.items() if isinstance(value, dict) else enumerate(value)
    for step, held in entries:
        yield value, step
        if isinstance(held, dict | list):
            yield from places(held)


def test_a_wrong_value_anywhere_is_refused_or_converts_to_the_same_strategies():
    samples = [text for text, *_ in FORMS.values()] + [path.read_text() for path in EXAMPLES]
    samples += [old("PodLifeTime", {"podLifeTime": {"states": ["Error"]}, "namespaces": {}})]
    samples += [f"kind: Deployment\ncmdOptions: {{v: 1}}\ncommand: [a]\n{VALUES}"]
    odd = [None, True, 0, -1, 1.5, 10**30, "", "x", [], [None], [[]], {}, {"x": None}, [{}]]
    parsed = [json.dumps(list(yaml.load_all(text, yaml.CSafeLoader))) for text in samples]
    random, accepted = Random(1), 0
    for _ in range(1500):
        documents = json.loads(random.choice(parsed))
        holder, step = random.choice(list(places(documents)))
        holder[step] = random.choice(odd)
        try:
            before = read(json.dumps(documents))
        except InvalidPolicy as error:
            assert str(error).startswith("p.yaml")
            continue
        accepted += 1
        assert arguments(read(dump(resources([before])))) == arguments(before)
    assert accepted > 100


def arguments(found):
    return [[s.args for s in p.strategies + p.filter] for p in found.policy.settings.profiles]


def test_converted_policies_get_names_of_their_own():
    labelled = resource(SPEC, "team-a")
    labelled["metadata"] |= {"labels": {"team": "a"}, "resourceVersion": "4"}
    text = f"{HEAD}{BODY}---\n{HEAD}{BODY}metadata: {{name: Default_}}\n---\n{json.dumps(labelled)}"
    assert [each["metadata"] for each in resources(read_policies(text.encode(), "p.yaml"))] == [
        {"name": "default"},
        {"name": "default-2"},
        {"name": "team-a", "labels": {"team": "a"}},
    ]


MANY_MISTAKES = """\
spec:
  dryRun: false
  dryRun: true
  presetEvictor: {minReplicas: 2}
  profiles:
    - pluginConfig:
        - name: LowNodeUtilization
          args:
            thresholds: {cpu: 80}
            targetThresholds: {cpu: 50}
            numberofnodes: 3
        - name: PodLifeTime
          args: {maxPodLifetimeSeconds: 60}
      plugins:
        balance: {enabled: [LowNodeUtilization, PodLifeTime, RemoveFailedPods]}
"""


def test_independent_mistakes_are_reported_together_and_once():
    lines = refusal(OURS + MANY_MISTAKES).splitlines()
    said = [
        "the key is repeated",
        "presets only",
        "no entry: RemoveFailedPods",
        "args.thresholds.cpu",
        "did you mean numberOfNodes?",
        "did you mean maxPodLifeTimeSeconds?",
        "PodLifeTime does not run at this",
        "RemoveFailedPods does not run at this",
    ]
    assert len(lines) == len(said), lines
    assert all(words in line for words, line in zip(said, lines, strict=True)), lines


def test_a_key_repeated_within_nested_config_maps_is_refused():
    assert "the key is repeated" in refusal(config_map(config_map(HEAD + BODY + BODY)))


def test_two_policies_cannot_share_a_name():
    assert "p.yaml:7: metadata.name: the policy at p.yaml:3 has" in refusal(f"{OURS}---\n{OURS}")
