"""The one way in which a command, a page or a tool learns what stands."""

from collections.abc import Sequence

from cognee_memd.base.project import Project
from cognee_memd.episodes.episode import Episode
from cognee_memd.recall import changes, loading
from cognee_memd.store import episodes
from cognee_memd.store.database import Store


async def judged(
    store: Store, seqs: Sequence[int], server: str, here: Project
) -> dict[int, Episode]:
    """The episode of each turn, after the user's marks, the code and later words have had a say."""
    found: dict[int, Episode] = {}
    for start in range(0, len(seqs), episodes.PAGE):  # many short reads, not one long one
        page = await store.read(
            loading.with_successors, seqs[start : start + episodes.PAGE], server
        )
        await changes.mark_files(loading.distinct(page), here, patient=True)
        found |= page
    return found
