cimport cython

from verify.kernels.interning cimport Lists


cdef class Partition:
    cdef int[::1] offsets, labels, targets
    cdef int n
    cdef int[::1] block, dirty, moved
    cdef unsigned char[::1] flags
    cdef int dirty_count, moved_count
    cdef Py_ssize_t signed_count
    cdef long long effort

    cdef int[::1] size, parent, born
    cdef readonly int blocks, rounds

    # A group is the dirty states of one block that share a signature, whose first item is that block.
    # `largest` is one more than a block's largest group; while a round is signed, than its first.
    cdef Lists signatures
    cdef int[::1] group, group_size, group_block, largest

    # The sources of the silent transitions into state s begin at entering[2s], the others at entering[2s + 1].
    cdef int[::1] entering, sources
    cdef bint indexed

    # Each block's states as a doubly linked list. It is made on demand, and dropped when many states move.
    cdef int[::1] head
    cdef int[:, ::1] links
    cdef bint linked

    cdef bint _sign(self) noexcept nogil
    cdef void _find_dirty(self) noexcept nogil

    cdef bint _is_due_to_pause(self) noexcept nogil
    cdef int _group_of(self, int b, Py_ssize_t end) noexcept nogil
    cdef int _new_block(self, int parent, int size) noexcept nogil
    cdef void _index_sources(self) noexcept nogil
    cdef void _soil(self, int state) noexcept nogil
    cdef void _soil_silent_sources(self, int start, bint within_block) noexcept nogil
    cdef void _order_dirty(self, bint has_all_flagged) noexcept nogil

    @cython.final
    cdef void _split(self) noexcept nogil
    @cython.final
    cdef void _move_clean(self, int b) noexcept nogil
    @cython.final
    cdef inline void _move(self, int state, int b) noexcept nogil
    @cython.final
    cdef inline void _link(self, int state) noexcept nogil
