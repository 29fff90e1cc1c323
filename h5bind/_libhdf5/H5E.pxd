from libc.stdio cimport FILE

from h5bind._libhdf5.H5 cimport herr_t
from h5bind._libhdf5.H5I cimport hid_t


cdef extern from "hdf5_compat.h" nogil:
    const hid_t H5E_DEFAULT, H5E_ERR_CLS

    # Major codes
    hid_t H5E_ARGS, H5E_ATTR, H5E_BTREE, H5E_CACHE, H5E_CONTEXT, H5E_DATASET, H5E_DATASPACE
    hid_t H5E_DATATYPE, H5E_EARRAY, H5E_EFL, H5E_ERROR, H5E_FARRAY, H5E_FILE, H5E_FSPACE, H5E_FUNC
    hid_t H5E_HEAP, H5E_ID, H5E_INTERNAL, H5E_IO, H5E_LINK, H5E_NONE_MAJOR, H5E_OHDR, H5E_PAGEBUF
    hid_t H5E_PLINE, H5E_PLIST, H5E_PLUGIN, H5E_REFERENCE, H5E_RESOURCE, H5E_RS, H5E_SLIST
    hid_t H5E_SOHM, H5E_STORAGE, H5E_SYM, H5E_TST, H5E_VFL

    # Minor codes
    hid_t H5E_ALIGNMENT, H5E_ALREADYEXISTS, H5E_ALREADYINIT, H5E_BADFILE, H5E_BADGROUP, H5E_BADID
    hid_t H5E_BADITER, H5E_BADMESG, H5E_BADRANGE, H5E_BADSELECT, H5E_BADSIZE, H5E_BADTYPE
    hid_t H5E_BADVALUE, H5E_CALLBACK, H5E_CANAPPLY, H5E_CANTALLOC, H5E_CANTAPPEND, H5E_CANTATTACH
    hid_t H5E_CANTCLEAN, H5E_CANTCLIP, H5E_CANTCLOSEFILE, H5E_CANTCLOSEOBJ, H5E_CANTCOMPARE
    hid_t H5E_CANTCOMPUTE, H5E_CANTCONVERT, H5E_CANTCOPY, H5E_CANTCORK, H5E_CANTCOUNT
    hid_t H5E_CANTCREATE, H5E_CANTDEC, H5E_CANTDECODE, H5E_CANTDELETE, H5E_CANTDEPEND
    hid_t H5E_CANTDIRTY, H5E_CANTENCODE, H5E_CANTEXPUNGE, H5E_CANTEXTEND, H5E_CANTFILTER
    hid_t H5E_CANTFLUSH, H5E_CANTFREE, H5E_CANTGATHER, H5E_CANTGC, H5E_CANTGET, H5E_CANTGETSIZE
    hid_t H5E_CANTINC, H5E_CANTINIT, H5E_CANTINS, H5E_CANTINSERT, H5E_CANTLIST, H5E_CANTLOAD
    hid_t H5E_CANTLOCK, H5E_CANTLOCKFILE, H5E_CANTMARKCLEAN, H5E_CANTMARKDIRTY
    hid_t H5E_CANTMARKSERIALIZED, H5E_CANTMARKUNSERIALIZED, H5E_CANTMERGE, H5E_CANTMODIFY
    hid_t H5E_CANTMOVE, H5E_CANTNEXT, H5E_CANTNOTIFY, H5E_CANTOPENFILE, H5E_CANTOPENOBJ
    hid_t H5E_CANTOPERATE, H5E_CANTPACK, H5E_CANTPIN, H5E_CANTPROTECT, H5E_CANTRECV
    hid_t H5E_CANTREDISTRIBUTE, H5E_CANTREGISTER, H5E_CANTRELEASE, H5E_CANTREMOVE, H5E_CANTRENAME
    hid_t H5E_CANTRESET, H5E_CANTRESIZE, H5E_CANTRESTORE, H5E_CANTREVIVE, H5E_CANTSELECT
    hid_t H5E_CANTSERIALIZE, H5E_CANTSET, H5E_CANTSHRINK, H5E_CANTSORT, H5E_CANTSPLIT
    hid_t H5E_CANTSWAP, H5E_CANTTAG, H5E_CANTUNCORK, H5E_CANTUNDEPEND, H5E_CANTUNLOCK
    hid_t H5E_CANTUNLOCKFILE, H5E_CANTUNPIN, H5E_CANTUNPROTECT, H5E_CANTUNSERIALIZE
    hid_t H5E_CANTUPDATE, H5E_CLOSEERROR, H5E_COMPLEN, H5E_DUPCLASS, H5E_EXISTS, H5E_FCNTL
    hid_t H5E_FILEEXISTS, H5E_FILEOPEN, H5E_INCONSISTENTSTATE, H5E_LINKCOUNT, H5E_LOGGING
    hid_t H5E_MOUNT, H5E_MPI, H5E_MPIERRSTR, H5E_NLINKS, H5E_NOENCODER, H5E_NOFILTER, H5E_NOIDS
    hid_t H5E_NONE_MINOR, H5E_NOSPACE, H5E_NOTCACHED, H5E_NOTFOUND, H5E_NOTHDF5, H5E_NOTREGISTERED
    hid_t H5E_NO_INDEPENDENT, H5E_OBJOPEN, H5E_OPENERROR, H5E_OVERFLOW, H5E_PATH, H5E_PROTECT
    hid_t H5E_READERROR, H5E_SEEKERROR, H5E_SETDISALLOWED, H5E_SETLOCAL, H5E_SYSERRSTR, H5E_SYSTEM
    hid_t H5E_TRAVERSE, H5E_TRUNCATED, H5E_UNINITIALIZED, H5E_UNSUPPORTED, H5E_VERSION
    hid_t H5E_WRITEERROR

    ctypedef enum H5E_type_t:
        H5E_MAJOR
        H5E_MINOR

    ctypedef enum H5E_direction_t:
        H5E_WALK_UPWARD
        H5E_WALK_DOWNWARD

    ctypedef struct H5E_error2_t:
        hid_t cls_id
        hid_t maj_num
        hid_t min_num
        unsigned line
        const char *func_name
        const char *file_name
        const char *desc

    ctypedef herr_t (*H5E_walk2_t)(unsigned n, const H5E_error2_t *error, void *data) noexcept
    ctypedef herr_t (*H5E_auto2_t)(hid_t stack, void *data) noexcept

    herr_t H5Eset_auto2(hid_t estack_id, H5E_auto2_t func, void *client_data)
    herr_t H5Eget_auto2(hid_t estack_id, H5E_auto2_t *func, void **client_data)
    herr_t H5Ewalk2(hid_t err_stack, H5E_direction_t direction, H5E_walk2_t func, void *client_data)
    herr_t H5Eclear2(hid_t err_stack)
    ssize_t H5Eget_num(hid_t error_stack_id)
    ssize_t H5Eget_msg(hid_t msg_id, H5E_type_t *kind, char *msg, size_t size)
    hid_t H5Eget_current_stack()
    herr_t H5Eset_current_stack(hid_t err_stack_id)
    herr_t H5Eclose_stack(hid_t stack_id)
    herr_t H5Epush2(
        hid_t err_stack, const char *file, const char *func, unsigned line, hid_t cls_id,
        hid_t maj_id, hid_t min_id, const char *msg, ...
    )
    herr_t H5Eprint2(hid_t err_stack, FILE *stream)
