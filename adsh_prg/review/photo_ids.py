"""The numbers by which the page knows photos."""

from adsh_prg.project.labels.photos import Photos


class PhotoIds:
    """An id stays with a picture when its file moves, and never passes to another picture."""

    def __init__(self, photos: Photos, earlier: "PhotoIds | None" = None) -> None:
        self._keys = list(zip(photos.paths, photos.files, strict=True))
        known = dict(zip(earlier._keys, earlier.by_position, strict=True)) if earlier else {}
        present = set(self._keys)
        vanished = {file: id_ for (path, file), id_ in known.items() if (path, file) not in present}
        self.count: int = earlier.count if earlier else 0  # of all that were ever given out
        self.by_position: list[int] = []
        for path, file in self._keys:
            if (path, file) in known:
                self.by_position.append(known[path, file])
            elif file in vanished:
                self.by_position.append(vanished.pop(file))
            else:
                self.by_position.append(self.count)
                self.count += 1
        self.positions = {id_: at for at, id_ in enumerate(self.by_position)}
