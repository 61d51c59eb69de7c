"""train a classifier on the frozen features of your photos"""

import os
import re
import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from adsh_prg.cli import flags, hosts
from adsh_prg.errors import Occupied, UserError
from adsh_prg.progress import logger


def add_flags(parser: ArgumentParser) -> None:
    parser.epilog = (
        "A run remembers all that it was given: --labels adds a file, and an empty --labels= "
        "clears them. Set other fields with --config.FIELD=VALUE, such as --config.data.fit=crop."
    )
    parser.add_argument(
        "source",
        metavar="SOURCE",
        help="a folder of images, Parquet, hf:OWNER/NAME, an .npz, or a run of fit to go on with",
    )
    parser.add_argument("further", nargs="*", metavar="FOLDER", help="further folders of images")
    flags.add_labels(parser)
    parser.add_argument(
        "--classes", metavar="A,B,C|FILE", help="their names, or a table of label and description"
    )
    parser.add_argument("--encoder", metavar="NAME[,NAME]", help="on the Hub, or a folder")
    parser.add_argument("--workdir", help="the run folder (default: runs/SOURCE)")
    parser.add_argument(
        "--dry-run", action="store_true", help="only show what is understood of SOURCE"
    )
    hosts.add_flags(parser)


def run(options: Namespace) -> None:
    from adsh_prg.data.labels.class_list import class_fields, read_class_list
    from adsh_prg.project.settings import Given

    workdir, source = _workdir_and_source(options)
    values: dict[str, Any] = dict(options.overrides)
    if source is not None:
        values["data.source"] = source
    if options.encoder:
        values["encoder.name"] = options.encoder
    if options.classes is not None:
        values |= class_fields(read_class_list(options.classes) if options.classes else [])
    # As in data.labels, commas separate files, unless that is one file's name.
    files = [
        part
        for text in options.labels
        for part in ([text] if Path(text).exists() else text.split(","))
        if part or not text
    ]
    given = Given.read(values, files, options.further)
    if options.dry_run:
        from adsh_prg.project.dry_run import dry_run

        dry_run(workdir, given)
        return
    hosts.join(options)  # before anything touches a device
    flags.set_up_jax(given.values.get("data.cache_dir", ""))
    from adsh_prg.parallel import cluster
    from adsh_prg.project.fitting import TooFewLabels
    from adsh_prg.project.project import Project
    from adsh_prg.runs.saved import current_record

    try:
        Project.without_reading(workdir, given).fit()
    except TooFewLabels:
        name = shlex.quote(workdir.as_posix())
        logger.info(
            "\nThe images are embedded, and a model needs labels of two classes. Add them with\n"
            f"  adsh-prg review {name}\nor fill in the label column that this writes, and repeat "
            f"fit with --labels=labels.csv:\n"
            f"  adsh-prg suggest {name} --count=60 --output=labels.csv"
        )
        return
    if cluster.is_primary() and current_record(workdir).fields["report"]:
        flags.write_report(workdir)


def _workdir_and_source(options: Namespace) -> tuple[Path, str | None]:
    """A run that is given in place of its photos keeps those that it has."""
    from adsh_prg.runs.ownership import holds_run

    place = Path(options.source).expanduser()
    workdir = Path(options.workdir).expanduser() if options.workdir else None
    if not holds_run(place):
        return workdir or _named_after(options.source), options.source
    if workdir and workdir.resolve() != place.resolve():
        raise UserError(f"{place} is a run, and goes on in its own folder; leave out --workdir")
    return place, None


def _named_after(source: str) -> Path:
    """Two sources may share a name, and one must not replace the other's model."""
    from adsh_prg.project.memory import project_record
    from adsh_prg.runs.ownership import require_free_for_run

    typed = Path(os.path.abspath(os.path.expanduser(source)))
    place = typed.resolve()
    by_link, by_target = (
        Path("runs", re.sub(r"\.(npz|parquet)$", "", path.name).replace(":", "."))
        for path in (typed, place)
    )
    workdir = by_target if by_target.exists() and not by_link.exists() else by_link
    require_free_for_run(workdir)
    if record := project_record(workdir):
        earlier = Path(record.inputs.data.source)
        if earlier.exists() and earlier.resolve() != place:
            raise Occupied(f"{workdir} holds the run of {earlier}; give a --workdir")
    return workdir
