cimport cython


@cython.final
cdef class FiringRule:
    cdef int[:, ::1] firings, tests, changes, triggers
    cdef int[::1] triggered, enabled, weights
    cdef unsigned char[::1] hindered
    cdef unsigned long long[::1] before, after
    cdef int enabled_count, blocked_count

    cdef int widest, member_count
    cdef int[::1] conflicts, group_offsets, groups, members
    cdef long long[::1] stamps, group_stamps
    cdef long long stamp

    cdef void enable(self) noexcept nogil
    cdef void fire(self, int firing) noexcept nogil
    cdef bint choose(self) noexcept nogil
    cdef int _value(self, int word, int shift, int mask) noexcept nogil
    cdef bint _passes(self, int test) noexcept nogil
    cdef bint _is_enabled(self, int firing) noexcept nogil
    cdef bint _fits(self, int firing) noexcept nogil
    cdef int _changed(self, int change) noexcept nogil
    cdef long long _grow(self, int seed, long long limit) noexcept nogil
    cdef long long _join(self, int group) noexcept nogil
    cdef int _enablers(self, int test) noexcept nogil
    cdef int _scapegoat(self, int firing) noexcept nogil
    cdef int _cost(self, int group) noexcept nogil
