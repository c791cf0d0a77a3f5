"""A strategy and an evictor, as an out-of-tree package would write them."""

from pydantic import Field

from descheduler.cluster.pods import Pod
from descheduler.plugins.args import Model, Name, ScopedArgs, SelectorText
from descheduler.plugins.context import Context
from descheduler.plugins.contract import Evictor, Strategy
from descheduler.plugins.proposal import Goal, Proposal, Proposals
from descheduler.plugins.reasons import Objection, Reason


class RetiredArgs(ScopedArgs):
    retired: SelectorText = Field(description="The labels of the nodes to empty.")


class EmptyRetiredNodes(Strategy[RetiredArgs]):
    """Moves pods off the nodes that a label marks as retired."""

    Args = RetiredArgs
    phase = "deschedule"

    def propose(self, context: Context) -> Proposals:
        context.idle = "no pod is on a retired node"
        retired = context.sim.nodes.selected(self.args.retired.selector)
        goal = Goal(nodes=lambda pod: ~retired, miss="that node is retired too")
        for node in retired.nonzero()[0]:
            pods = context.candidates(context.sim.residents(node))
            yield Proposal(pods, "its node is retired", goal)


class ImageArgs(Model):
    prefixes: list[Name] = Field(min_length=1, description="How protected images' names begin.")


class ProtectImages(Evictor[ImageArgs]):
    """Protects the pods that run certain images."""

    Args = ImageArgs

    def filter(self, context: Context, pod: Pod) -> Objection | None:
        for container in pod.shape.spec.containers:
            if container.image.startswith(tuple(self.args.prefixes)):
                return Objection(Reason.PROTECTED, f"it runs {container.image}", "edit prefixes")
        return None
