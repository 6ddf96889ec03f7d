"""How the hot loops are compiled. They are cached on disk, and release the interpreter while they run."""

import atexit
import os
import shutil
import tempfile
import warnings

import numba

from earmark.errors import EarmarkWarning


def _can_cache() -> bool:
    try:
        numba.njit(cache=True)(_can_cache)
    except RuntimeError:
        return False
    return True


def _cache_for_this_run() -> bool:
    """Where neither the install nor the home can be written to. NeMo's libraries need a place for theirs too."""
    message = "numba has nowhere to keep its compiled code, so each start is slow: set NUMBA_CACHE_DIR to a folder"
    warnings.warn(message, EarmarkWarning, stacklevel=1)
    try:
        folder = tempfile.mkdtemp(prefix="earmark-")
    except OSError:
        return False
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    os.environ["NUMBA_CACHE_DIR"] = numba.config.CACHE_DIR = folder
    return True


_CACHE = _can_cache() or _cache_for_this_run()

kernel = numba.njit(cache=_CACHE, nogil=True)

# For an inner function that allocates nothing. numba otherwise counts references to every array of a tuple on
# every call, which takes several times as long as the work.
inner = numba.njit(cache=_CACHE, nogil=True, _nrt=False, forceinline=True)
