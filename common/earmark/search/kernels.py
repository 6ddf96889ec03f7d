"""How the hot loops are compiled. They are cached on disk, and release the interpreter while they run."""

from numba import njit

kernel = njit(cache=True, nogil=True)

# For an inner function that allocates nothing. numba otherwise counts references to every array of a tuple on
# every call, which takes several times as long as the work.
inner = njit(cache=True, nogil=True, _nrt=False, forceinline=True)
