"""Another version of a file, kept somewhere else."""

from dataclasses import dataclass
from pathlib import Path

from kbsparql.store import rdf_file, text
from kbsparql.store.rdf_file import RdfFile
from kbsparql.store.read_options import ReadOptions
from kbsparql.store.table_file import TableFile


@dataclass(frozen=True)
class StandIn:
    """Is read as if it lay at `original`, or else its relative IRIs would all name other things."""

    path: Path
    original: Path
    name: str

    def opened(self, number: int, options: ReadOptions) -> RdfFile | TableFile:
        is_rdf = text.extension(self.path) in rdf_file.FORMATS
        file = (
            RdfFile(self.path, number, options, self.original)
            if is_rdf
            else TableFile(self.path, number, options)
        )
        file.name = self.name
        return file
