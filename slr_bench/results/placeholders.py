"""The words in capitals that stand for paths in a run's command, since a record holds no machine paths."""

from pathlib import Path

MEANINGS = {
    "ROOT": "the dataset's folder or table",
    "KEYPOINTS": "the folder of ready-made keypoints",
    "GLOSSES": "the table or the ELAN files that hold the glosses",
    "WEIGHTS": "the checkpoint or run that training began from",
    "RUN": "the run, export or ONNX file that was scored",
    "CSV": "the table of predictions",
    "CONFIG_DIR": "the folder of your own config files",
    "OUTPUT": "the folder that holds this run's folder",
}


def nearby(path: Path) -> str | None:
    """As it is typed from the working folder. None if it lies elsewhere, and so would tell of the machine."""
    for place in (path.absolute(), path.resolve()):  # `runs` is often a link to a larger disk
        if place.is_relative_to(Path.cwd()) and ".." not in place.parts:
            text = place.relative_to(Path.cwd()).as_posix()
            return f"./{text}" if text.startswith(tuple("-~'\"$")) or text in MEANINGS else text
    return None
