"""The deal as the buyer's view tells it: without examples, and without any price that its link left out."""

from nodehour.catalog import builtin_catalog
from nodehour.draft.editing import Draft
from nodehour.draft.shareable import shareable
from nodehour.draft.stated import Stated
from nodehour.explore.exploration import Exploration, explore
from nodehour.proposal.story import Sending


def sending_of(draft: Draft) -> Sending | None:
    """How the deal was sent, if it came from a link."""
    as_sent = draft.state.as_sent
    if not (as_sent and (stamp := as_sent.sent) and stamp.day):
        return None
    gpus = (stamp.training_gpus, stamp.serving_gpus, stamp.encoding_gpus, *(each.gpus for each in stamp.workloads))
    return Sending(stamp.day, sum(filter(None, gpus)), is_changed=draft.stated != as_sent.as_stated())


def proposed(draft: Draft) -> Exploration | None:
    """The sized deal, or None while it holds only examples.

    A server's own price lists would price a link that was sent without prices, so such a link is sized without them.
    """
    if draft.is_example("deal"):
        return None
    has_only_the_servers_lists = draft.base_catalog is not builtin_catalog() and not draft.has_uploads
    if has_only_the_servers_lists and sending_of(draft) and not _has_prices(draft.stated):
        return explore(shareable(draft.portable(), with_customer=True))
    return draft.exploration


def _has_prices(stated: Stated) -> bool:
    return shareable(stated, with_prices=True) != shareable(stated)
