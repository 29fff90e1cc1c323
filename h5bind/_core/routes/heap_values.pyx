"""An array's elements from their records and the heap's bytes, as `objects.unpack` makes them."""

from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.exc cimport PyErr_CheckSignals
from cpython.unicode cimport PyUnicode_Decode, PyUnicode_DecodeUTF8
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from h5bind._core.routes.heap_reader cimport FINISHED, FOUND, Column, Progress
from h5bind._core.routes.heap_records cimport Part
from h5bind._core.types.elements cimport STRING, Element
from h5bind._core.types.objects cimport plain_row
from h5bind._core.types.slots cimport put_object

cimport cython
cimport numpy as cnp

import codecs

cnp.import_array()


cdef extern from "string.h" nogil:
    size_t strnlen(const char *string, size_t limit)


cdef int add_descriptors(HeapReader reader, list parts, cnp.ndarray records) except -1:
    cdef Part part
    cdef Column column
    column.stride = cnp.PyArray_ITEMSIZE(records)
    for part in parts:
        if part.element is not None:
            column.descriptors = <unsigned char *>records.data + part.source
            column.unit = 1 if part.element.form == STRING else part.element.inner.itemsize
            reader.add(column, cnp.PyArray_SIZE(records))
    return 0


cdef bint make_values(
    DatasetState state, HeapReader reader, list parts, cnp.ndarray records, cnp.ndarray array,
    tuple text
) except -1:
    cdef Part part
    cdef Progress progress
    cdef char *slot
    cdef list columns = []
    cdef uint64_t version = state.version
    cdef size_t stride = cnp.PyArray_NBYTES(array) // cnp.PyArray_SIZE(records)
    cdef Decoder decoder = None if text is None else Decoder(*text)
    for part in parts:
        if part.element is None:
            copy_plain(part, records, array.data, stride)
        else:
            columns.append(part)
    while True:
        PyErr_CheckSignals()
        if state.version != version:  # by a signal's handler, a finalizer or a codec
            return False
        progress = reader.advance()
        if progress != FOUND:
            return progress == FINISHED
        part = columns[reader.run.column]
        slot = array.data + reader.run.first * stride + part.target
        if part.element.form == STRING:
            make_strings(reader, decoder, slot, stride)
        else:
            make_rows(reader, part.element, slot, stride)


cdef void copy_plain(Part part, cnp.ndarray records, char *array, size_t stride) noexcept:
    cdef const char *source = records.data + part.source
    cdef size_t i, record_bytes = cnp.PyArray_ITEMSIZE(records)
    for i in range(<size_t>cnp.PyArray_SIZE(records)):
        memcpy(array + part.target + i * stride, source + i * record_bytes, part.size)


@cython.final
@cython.internal
cdef class Decoder:
    cdef bytes encoding, errors
    cdef bint is_utf8

    def __init__(self, encoding, errors):
        self.encoding, self.errors = encoding.encode(), errors.encode()
        self.is_utf8 = codecs.lookup(encoding).name == "utf-8"

    cdef inline object decode(self, const char *string, size_t length):
        if self.is_utf8:
            return PyUnicode_DecodeUTF8(<char *>string, length, self.errors)
        return PyUnicode_Decode(<char *>string, length, self.encoding, self.errors)


cdef int make_strings(HeapReader reader, Decoder decoder, char *slot, size_t stride) except -1:
    cdef const char *string
    cdef size_t length
    cdef int i
    for i in range(reader.run.count):
        length = reader.found[i].size
        string = reader.data + reader.found[i].offset if length else <const char *>""
        length = strnlen(string, length)
        if decoder is None:
            put_object(slot + i * stride, PyBytes_FromStringAndSize(string, length))
        else:
            put_object(slot + i * stride, decoder.decode(string, length))
    return 0


@cython.cdivision(True)
cdef int make_rows(HeapReader reader, Element element, char *slot, size_t stride) except -1:
    cdef int i
    for i in range(reader.run.count):
        length = reader.found[i].size // element.inner.itemsize
        row = plain_row(element, reader.data + reader.found[i].offset if length else NULL, length)
        put_object(slot + i * stride, row)
    return 0
