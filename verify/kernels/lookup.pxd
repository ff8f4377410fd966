cimport cython

cdef unsigned long long mixed(unsigned long long bits) noexcept nogil


@cython.final
cdef class Column:
    cdef int[::1] at
    cdef int size

    cdef int append(self, int value) except -1
    cdef int first_at_least(self, int low, int high, int value) noexcept nogil
