"""Finding programs."""

import os
from typing import Iterable, Optional


def get_bin_path(arg: str, opt_dirs: Optional[Iterable[Optional[str]]] = None, required: object = None) -> str:
    folders = [folder for folder in opt_dirs or () if folder is not None and os.path.exists(folder)]
    folders += os.environ.get("PATH", "").split(os.pathsep)
    folders += [folder for folder in ("/sbin", "/usr/sbin", "/usr/local/sbin") if folder not in folders and os.path.exists(folder)]
    for folder in filter(None, folders):
        path = os.path.join(folder, arg)
        if os.path.exists(path) and not os.path.isdir(path) and os.stat(path).st_mode & 0o111:
            return path
    raise ValueError(f'Failed to find required executable "{arg}" in paths: {os.pathsep.join(folders)}')
