/* Recognises the header of a plain object: a group or dataset whose attributes are in the header
 * and are simple or strings. A dataset's type is simple too, or strings without a filter or a fill
 * value. All input is untrusted, and any doubt means "no".
 *
 * A header is a prefix and a block of messages, some of which point to further blocks. A message
 * is its kind, size and flags, and then its body. Numbers are little-endian. Checksums are left to
 * whoever goes on to use the dataset.
 */
#ifndef H5B_OBJECT_HEADER_H
#define H5B_OBJECT_HEADER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum {
    H5B_HEADER_FIRST_READ = 512, /* bytes: the whole of most headers */
    H5B_HEADER_LARGEST_BLOCK = 8192,
    H5B_HEADER_MOST_BLOCKS = 16 /* which also ends a loop of them */
};

enum {
    H5B_MESSAGE_NIL = 0,
    H5B_MESSAGE_DATASPACE = 1,
    H5B_MESSAGE_LINK_INFO = 2,
    H5B_MESSAGE_DATATYPE = 3,
    H5B_MESSAGE_OLD_FILL_VALUE = 4,
    H5B_MESSAGE_FILL_VALUE = 5,
    H5B_MESSAGE_LINK = 6,
    H5B_MESSAGE_EXTERNAL_FILES = 7,
    H5B_MESSAGE_LAYOUT = 8,
    H5B_MESSAGE_GROUP_INFO = 10,
    H5B_MESSAGE_FILTERS = 11,
    H5B_MESSAGE_ATTRIBUTE = 12,
    H5B_MESSAGE_COMMENT = 13,
    H5B_MESSAGE_OLD_TIME = 14,
    H5B_MESSAGE_CONTINUATION = 16,
    H5B_MESSAGE_SYMBOL_TABLE = 17,
    H5B_MESSAGE_TIME = 18,
    H5B_MESSAGE_ATTRIBUTE_INFO = 21,
    H5B_MESSAGE_LINK_COUNT = 22
};

/* Classes of datatypes. Those up to opaque have no parts. */
enum { H5B_CLASS_OPAQUE = 5, H5B_CLASS_ENUM = 8, H5B_CLASS_VARIABLE = 9 };

typedef struct {
    /* Reads up to `size` bytes, and returns how many there were: 0 after a failure. */
    size_t (*read)(void *context, uint64_t address, size_t size, unsigned char *to);
    void *context;
    size_t address_size, length_size; /* in bytes, from the superblock */
} h5b_header_source;

/* What has been learned of one header so far. */
typedef struct {
    const h5b_header_source *source;
    int version;
    size_t message_prefix; /* bytes before each body */
    uint32_t kinds;        /* a bit for each kind of message that was met */
    bool has_strings, may_have_fill_value;
    size_t block_count;
    struct {
        uint64_t address, size;
    } blocks[H5B_HEADER_MOST_BLOCKS];
} h5b_header;

static inline uint64_t h5b_header_number(const unsigned char *bytes, size_t length)
{
    uint64_t value = 0;
    while (length--)
        value = value << 8 | bytes[length];
    return value;
}

static inline bool h5b_header_add_block(h5b_header *header, uint64_t address, uint64_t size)
{
    if (header->block_count == H5B_HEADER_MOST_BLOCKS || size == 0 ||
        size > H5B_HEADER_LARGEST_BLOCK || address > UINT64_MAX - size)
        return false;
    header->blocks[header->block_count].address = address;
    header->blocks[header->block_count++].size = size;
    return true;
}

/* A type is 8 bytes that start with its class. If it has a base type, that comes next. */
static inline bool h5b_header_type_is_plain(const unsigned char *type, size_t size,
                                            bool may_be_variable_string)
{
    if (size < 8)
        return false;
    const int type_class = type[0] & 0x0F;
    const bool is_variable_string = type_class == H5B_CLASS_VARIABLE && (type[1] & 0x0F) == 1;
    if (type_class == H5B_CLASS_ENUM || (is_variable_string && may_be_variable_string))
        return size >= 16 && (type[8] & 0x0F) <= H5B_CLASS_OPAQUE;
    return type_class <= H5B_CLASS_OPAQUE;
}

/* A version, flags, the sizes of the name, the type and the dataspace, and then those three. */
static inline bool h5b_header_attribute_is_plain(const unsigned char *body, size_t size)
{
    enum { SHARED_DATASPACE = 2 }; /* the only other flag is for a type that is stored elsewhere */
    if (size < 8)
        return false;
    const int version = body[0];
    const size_t name_size = (size_t)h5b_header_number(body + 2, 2);
    const size_t type_size = (size_t)h5b_header_number(body + 4, 2);
    size_t at;
    if (version == 1)
        at = 8 + (name_size + 7) / 8 * 8;
    else if ((version == 2 || version == 3) && !(body[1] & ~SHARED_DATASPACE))
        at = 8 + (version == 3) + name_size; /* version 3 has a byte for the name's encoding */
    else
        return false;
    return at + type_size <= size && h5b_header_type_is_plain(body + at, type_size, true);
}

/* The address of the heap for attributes outside the header has every bit set if there is none. */
static inline bool h5b_header_lacks_attribute_heap(const unsigned char *body, size_t size,
                                                   size_t address_size)
{
    if (size < 2 || body[0] != 0)
        return false;
    const size_t at = body[1] & 1 ? 4 : 2; /* after a counter, if their order is tracked */
    return at + address_size <= size &&
           memcmp(body + at, "\xff\xff\xff\xff\xff\xff\xff\xff", address_size) == 0;
}

/* Version 2 has a byte that says whether a size follows, and version 3 a flag. */
static inline bool h5b_header_lacks_fill_value(const unsigned char *body, size_t size)
{
    enum { HAS_VALUE = 0x20 };
    if (size >= 2 && body[0] == 3)
        return !(body[1] & HAS_VALUE);
    return size >= 4 && body[0] == 2 &&
           (body[3] == 0 || (size >= 8 && h5b_header_number(body + 4, 4) == 0));
}

static inline bool h5b_header_take_message(h5b_header *header, unsigned kind, unsigned flags,
                                           const unsigned char *body, size_t size)
{
    const bool is_stored_elsewhere = flags & 2;
    const size_t address_size = header->source->address_size;
    const size_t length_size = header->source->length_size;
    switch (kind) {
    case H5B_MESSAGE_DATATYPE:
        header->has_strings |= !h5b_header_type_is_plain(body, size, false);
        return !is_stored_elsewhere && h5b_header_type_is_plain(body, size, true);
    case H5B_MESSAGE_FILL_VALUE:
        header->may_have_fill_value |=
            is_stored_elsewhere || !h5b_header_lacks_fill_value(body, size);
        return true;
    case H5B_MESSAGE_ATTRIBUTE:
        return !is_stored_elsewhere && h5b_header_attribute_is_plain(body, size);
    case H5B_MESSAGE_ATTRIBUTE_INFO:
        return !is_stored_elsewhere && h5b_header_lacks_attribute_heap(body, size, address_size);
    case H5B_MESSAGE_CONTINUATION:
        return !is_stored_elsewhere && size >= address_size + length_size &&
               h5b_header_add_block(header, h5b_header_number(body, address_size),
                                    h5b_header_number(body + address_size, length_size));
    case H5B_MESSAGE_NIL:
    case H5B_MESSAGE_DATASPACE:
    case H5B_MESSAGE_LINK_INFO:
    case H5B_MESSAGE_LINK:
    case H5B_MESSAGE_GROUP_INFO:
    case H5B_MESSAGE_SYMBOL_TABLE:
    case H5B_MESSAGE_OLD_FILL_VALUE:
    case H5B_MESSAGE_EXTERNAL_FILES:
    case H5B_MESSAGE_LAYOUT:
    case H5B_MESSAGE_FILTERS:
    case H5B_MESSAGE_COMMENT:
    case H5B_MESSAGE_OLD_TIME:
    case H5B_MESSAGE_TIME:
    case H5B_MESSAGE_LINK_COUNT:
        return true;
    default:
        return false;
    }
}

static inline bool h5b_header_take_messages(h5b_header *header, const unsigned char *messages,
                                            size_t size)
{
    const size_t kind_size = header->version == 1 ? 2 : 1;
    size_t at = 0;
    while (size - at >= header->message_prefix) {
        const unsigned kind = (unsigned)h5b_header_number(messages + at, kind_size);
        const size_t body_size = (size_t)h5b_header_number(messages + at + kind_size, 2);
        const unsigned flags = messages[at + kind_size + 2];
        at += header->message_prefix;
        if (body_size > size - at || (header->version == 1 && body_size % 8) ||
            !h5b_header_take_message(header, kind, flags, messages + at, body_size))
            return false;
        header->kinds |= UINT32_C(1) << kind;
        at += body_size;
    }
    return at == size || header->version == 2; /* which allows a gap too short for a message */
}

/* Notes the version and the first block. Returns the size of the prefix; 0 if it is none. */
static inline size_t h5b_header_take_prefix(h5b_header *header, uint64_t address,
                                            const unsigned char *bytes, size_t size)
{
    enum { WIDTH = 0x03, ORDER = 0x04, LIMITS = 0x10, TIMES = 0x20, UNKNOWN = 0xC0 }; /* flags */
    size_t size_at = 8, width = 4, end = 16;
    if (size < end)
        return 0;
    if (bytes[0] == 1) {
        header->version = 1;
        header->message_prefix = 8;
    } else if (memcmp(bytes, "OHDR\2", 5) == 0 && !(bytes[5] & UNKNOWN)) {
        header->version = 2;
        header->message_prefix = bytes[5] & ORDER ? 6 : 4;
        size_at = 6 + (bytes[5] & TIMES ? 16 : 0) + (bytes[5] & LIMITS ? 4 : 0);
        width = (size_t)1 << (bytes[5] & WIDTH);
        end = size_at + width;
    } else {
        return 0;
    }
    if (end > size || address > UINT64_MAX - end ||
        !h5b_header_add_block(header, address + end, h5b_header_number(bytes + size_at, width)))
        return 0;
    return end;
}

typedef enum { H5B_NOT_PLAIN, H5B_PLAIN_DATASET, H5B_PLAIN_GROUP } h5b_plain_kind;

static inline h5b_plain_kind h5b_header_verdict(const h5b_header *header)
{
    enum {
        OF_DATASET =
            1 << H5B_MESSAGE_DATASPACE | 1 << H5B_MESSAGE_DATATYPE | 1 << H5B_MESSAGE_LAYOUT,
        MAKE_A_GROUP = 1 << H5B_MESSAGE_LINK_INFO | 1 << H5B_MESSAGE_SYMBOL_TABLE,
        OF_GROUP = MAKE_A_GROUP | 1 << H5B_MESSAGE_LINK | 1 << H5B_MESSAGE_GROUP_INFO,
        NOT_FOR_STRINGS = 1 << H5B_MESSAGE_FILTERS | 1 << H5B_MESSAGE_OLD_FILL_VALUE
    };
    const uint32_t kinds = header->kinds;
    if (kinds & OF_GROUP)
        return kinds & MAKE_A_GROUP && !(kinds & OF_DATASET) ? H5B_PLAIN_GROUP : H5B_NOT_PLAIN;
    if (header->has_strings && (header->may_have_fill_value || kinds & NOT_FOR_STRINGS))
        return H5B_NOT_PLAIN;
    return (kinds & OF_DATASET) == OF_DATASET ? H5B_PLAIN_DATASET : H5B_NOT_PLAIN;
}

static inline h5b_plain_kind h5b_header_recognise(const h5b_header_source *source, uint64_t address)
{
    unsigned char buffer[H5B_HEADER_LARGEST_BLOCK];
    h5b_header header = {.source = source};
    if (source->address_size < 1 || source->address_size > 8 || source->length_size < 1 ||
        source->length_size > 8)
        return H5B_NOT_PLAIN;
    const size_t found = source->read(source->context, address, H5B_HEADER_FIRST_READ, buffer);
    const size_t prefix = h5b_header_take_prefix(&header, address, buffer, found);
    if (prefix == 0)
        return H5B_NOT_PLAIN;

    for (size_t index = 0; index < header.block_count; index++) {
        const unsigned char *messages = buffer;
        size_t size = (size_t)header.blocks[index].size;
        if (index == 0 && size <= found - prefix)
            messages += prefix;
        else if (source->read(source->context, header.blocks[index].address, size, buffer) != size)
            return H5B_NOT_PLAIN;
        if (index > 0 && header.version == 2) { /* between a signature and a checksum */
            if (size < 8 || memcmp(messages, "OCHK", 4) != 0)
                return H5B_NOT_PLAIN;
            messages += 4;
            size -= 8;
        }
        if (!h5b_header_take_messages(&header, messages, size))
            return H5B_NOT_PLAIN;
    }
    return h5b_header_verdict(&header);
}

#endif
