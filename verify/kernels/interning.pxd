cimport cython


@cython.final
cdef class Lists:
    cdef long long[::1] items, starts, slots
    cdef int[::1] tags
    cdef Py_ssize_t hashed, mask
    cdef readonly Py_ssize_t top
    cdef readonly int count

    cdef void clear(self, Py_ssize_t expected) noexcept nogil
    cdef bint has_room(self, Py_ssize_t items) noexcept nogil
    cdef int intern(self, Py_ssize_t end) noexcept nogil
    cdef int keep(self, Py_ssize_t end) noexcept nogil
    cdef bint equals(self, int number, Py_ssize_t end) noexcept nogil
    cdef bint includes(self, int number, Py_ssize_t end) noexcept nogil
    cdef Py_ssize_t sort(self, Py_ssize_t start, Py_ssize_t end) noexcept nogil
    cdef Py_ssize_t _merge_sort(self, Py_ssize_t start, Py_ssize_t end) noexcept nogil
    cdef Py_ssize_t _run_end(self, Py_ssize_t i, Py_ssize_t end) noexcept nogil
    cdef void _fill(self) noexcept nogil
