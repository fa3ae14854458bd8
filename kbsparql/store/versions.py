"""An earlier version of a source."""

from typing import Any

from kbsparql.store.rdf_file import RdfFile
from kbsparql.store.source import Source
from kbsparql.store.stand_in import StandIn


def earlier(source: Source, given: Any) -> Source:
    """Read as the source is. An RDF file stands in for the source's of the same name, or else place."""
    options = source.options

    def opened(items: list[Any]) -> Source:
        return Source(
            items, source.graphs, options.base, options.id_base, header=options.header, fetch=options.fetch
        )

    items = list(given) if isinstance(given, list | tuple) else [given]
    stores = opened(items).stores
    present = [store.original for store in source.stores if isinstance(store, RdfFile)]
    files = {at: store for at, store in enumerate(stores) if isinstance(store, RdfFile)}
    for place, (at, file) in enumerate(files.items()):
        namesakes = [path for path in present if path.name == file.path.name]
        if not isinstance(items[at], StandIn) and (len(namesakes) == 1 or len(present) == len(files)):
            original = namesakes[0] if len(namesakes) == 1 else present[place]
            items[at] = StandIn(file.path, original, file.name)
    return opened(items)
