"""Sets and removes a taint of ours. All are PreferNoSchedule, so none can leave a pod Pending."""

from descheduler.execution.methods.editing import Editor, Manifest

EFFECT = "PreferNoSchedule"


async def set_taint(editor: Editor, node: str, key: str, value: str | None) -> None:
    """None removes it."""
    ours = [] if value is None else [{"key": key, "effect": EFFECT}]
    if value:
        ours[0]["value"] = value

    def change(current: Manifest) -> Manifest | None:
        taints: list[Manifest] = current["spec"].get("taints") or []
        others = [taint for taint in taints if (taint["key"], taint["effect"]) != (key, EFFECT)]
        if [taint for taint in taints if taint not in others] == ours:
            return None
        return {"spec": {"taints": others + ours}}

    await editor.edit(f"/api/v1/nodes/{node}", change)
