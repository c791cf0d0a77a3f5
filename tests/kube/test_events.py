from descheduler.errors import UserError
from descheduler.kube.events import Events, Reference, policy_ref


class Api(list):
    async def request(self, method, path, body):
        self.append(body)
        if body["reason"] == "Refused":
            raise UserError("no")


def pod(name):
    return Reference("v1", "Pod", "default", name, name)


async def test_a_flood_is_cut_short_and_crowds_out_neither_warnings_nor_the_policy():
    api, now = Api(), [1000]
    async with Events(api, lambda: now[0]) as events:
        for index in range(5000):
            events.emit(pod(str(index)), "Flood", "")
            events.emit(policy_ref("default", "uid"), "Policy", "")
        events.emit(pod("a"), "Bad", "", warning=True)
        now[0] += 1
        for index in range(100):
            events.emit(pod(str(index)), "Later", "")
    reasons = [event["reason"] for event in api]
    assert [reasons.count(r) for r in ("Flood", "Policy", "Bad", "Later")] == [300, 25, 1, 5]


async def test_long_text_is_made_to_fit_and_a_refusal_stops_nothing():
    api = Api()
    async with Events(api) as events:
        for name in "abcde":
            events.emit(pod(name), "Refused", "")
        events.emit(pod("a" * 199 + "-" * 50 + "z"), "Long", "\x1b" + "é" * 2000)
    assert api[-1]["note"] == "\\x1b" + "é" * 510
    assert api[-1]["metadata"]["name"].startswith("a" * 199 + ".")
