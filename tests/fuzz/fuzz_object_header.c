/* Any bytes, taken as a file that starts with an object header and as the plan for building one. */
#include "fuzz.h"
#include "object_header.h"

enum { MOST_MESSAGES = 48, ROOM = 32768, REFERENCE_CLASS = 7, SYMBOL_TABLE_MESSAGE = 17 };

typedef struct {
    const uint8_t *bytes;
    size_t size, reads;
} memory_file;

/* Whatever the bytes say, the parser may only ask for a few blocks that fit its buffer. */
static size_t read_memory(void *context, uint64_t address, size_t size, unsigned char *to)
{
    memory_file *file = context;
    REQUIRE(size <= H5B_HEADER_LARGEST_BLOCK && ++file->reads <= 1 + H5B_HEADER_MOST_BLOCKS);
    if (address >= file->size)
        return 0;
    if (size > file->size - address)
        size = file->size - address;
    memcpy(to, file->bytes + address, size);
    return size;
}

static bool recognise(const uint8_t *bytes, size_t size, size_t address_size, size_t length_size)
{
    memory_file file = {bytes, size, 0};
    const h5b_header_source source = {read_memory, &file, address_size, length_size};
    return h5b_header_recognise(&source, 0) == H5B_PLAIN_DATASET;
}

static void parse_any_bytes(fuzz_input input)
{
    const size_t address_size = take_number(&input, 1) % 10;
    const size_t length_size = take_number(&input, 1) % 10;
    recognise(input.data, input.size, address_size, length_size);

    /* The parser's own buffer would hide a read past the end of a block or a message. */
    const h5b_header_source source = {NULL, NULL, address_size % 8 + 1, length_size % 8 + 1};
    uint8_t *bytes = duplicate(input.data, input.size);
    h5b_header_take_prefix(&(h5b_header){.source = &source}, 0, bytes, input.size);
    for (size_t prefix = 4; prefix <= 8; prefix += 2) {
        h5b_header header = {&source, .version = prefix == 8 ? 1 : 2, .message_prefix = prefix};
        h5b_header_take_messages(&header, bytes, input.size);
    }
    for (unsigned kind = 0; kind <= H5B_MESSAGE_LINK_COUNT; kind++)
        h5b_header_take_message(&(h5b_header){.source = &source}, kind, 0, bytes, input.size);
    free(bytes);
}

typedef struct {
    fuzz_input plan;
    uint8_t bytes[ROOM];
    size_t at, address_size, length_size;
    bool is_old, tracks_order;
    size_t blocks, block_start, block_size_at, block_size_width;
    bool is_plain; /* what the parser has to answer, unless both of these hold: */
    bool has_strings, has_filter_or_fill_value;
} builder;

static void put_at(builder *b, size_t at, uint64_t number, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++)
        b->bytes[at + i] = (uint8_t)(number >> 8 * i);
}

static void put(builder *b, uint64_t number, size_t bytes)
{
    put_at(b, b->at, number, bytes);
    b->at += bytes;
}

static void put_text(builder *b, const char *text)
{
    while (*text)
        put(b, (uint8_t)*text++, 1);
}

static size_t choose(builder *b, size_t choices)
{
    return take_number(&b->plan, 1) % choices;
}

static void put_type(builder *b, bool is_of_attribute)
{
    const size_t type_class = choose(b, 12), is_string = choose(b, 2);
    const size_t base = choose(b, 2) ? REFERENCE_CLASS : 0;
    put(b, 0x10 | type_class | is_string << 8, 8);
    put(b, 0x10 | base, 8);
    b->has_strings |= type_class == 9 && !is_of_attribute;
    if (type_class == 8 || (type_class == 9 && is_string))
        b->is_plain &= base == 0;
    else
        b->is_plain &= type_class <= 5;
}

static void put_attribute(builder *b)
{
    const size_t version = 1 + choose(b, 3), name_size = choose(b, 64);
    const bool has_committed_type = version > 1 && choose(b, 2);
    put(b, version, 1);
    put(b, has_committed_type, 1);
    put(b, name_size, 2);
    put(b, 16, 2);
    b->at += version == 3 ? 3 : 2;
    b->at += version == 1 ? (name_size + 7) / 8 * 8 : name_size;
    put_type(b, true);
    b->is_plain &= !has_committed_type;
}

static void put_attribute_info(builder *b)
{
    const bool has_counter = choose(b, 2), has_heap = choose(b, 2);
    put(b, has_counter << 8, has_counter ? 4 : 2);
    put(b, has_heap ? 4096 : UINT64_MAX, b->address_size);
    b->is_plain &= !has_heap;
}

static void put_fill_value(builder *b)
{
    const bool is_old = choose(b, 2), has_value = choose(b, 2);
    put(b, is_old ? 0x01000002 : has_value ? 0x2003 : 3, is_old ? 4 : 2);
    put(b, has_value ? 16 : 0, 4);
    b->has_filter_or_fill_value |= has_value;
}

static void end_block(builder *b)
{
    if (!b->is_old && b->blocks > 1)
        b->at += 4; /* a checksum, which the size of the first block leaves out */
    put_at(b, b->block_size_at, b->at - b->block_start, b->block_size_width);
}

/* The continuation message at `body` ends a block, and the next one follows it. */
static void start_next_block(builder *b, size_t body)
{
    end_block(b);
    b->block_start = b->at;
    put_at(b, body, b->at, b->address_size);
    b->block_size_at = body + b->address_size;
    b->block_size_width = b->length_size;
    if (!b->is_old)
        put_text(b, "OCHK");
    b->is_plain &= ++b->blocks <= H5B_HEADER_MOST_BLOCKS;
}

static void put_message(builder *b, unsigned kind)
{
    const bool may_be_shared = kind == H5B_MESSAGE_DATATYPE || kind == H5B_MESSAGE_ATTRIBUTE;
    const bool is_shared = may_be_shared && choose(b, 2);
    put(b, kind, b->is_old ? 2 : 1);
    const size_t size_at = b->at;
    b->at += 2;
    put(b, is_shared ? 2 : 0, b->is_old ? 4 : b->tracks_order ? 3 : 1);
    const size_t body = b->at;
    if (kind == H5B_MESSAGE_DATATYPE)
        put_type(b, false);
    else if (kind == H5B_MESSAGE_ATTRIBUTE)
        put_attribute(b);
    else if (kind == H5B_MESSAGE_ATTRIBUTE_INFO)
        put_attribute_info(b);
    else if (kind == H5B_MESSAGE_FILL_VALUE)
        put_fill_value(b);
    else if (kind == H5B_MESSAGE_CONTINUATION)
        b->at += b->address_size + b->length_size;
    else
        b->at += choose(b, 128);
    if (b->is_old)
        b->at = body + (b->at - body + 7) / 8 * 8;
    put_at(b, size_at, b->at - body, 2);
    if (kind == H5B_MESSAGE_CONTINUATION)
        start_next_block(b, body);
    b->has_filter_or_fill_value |= kind == H5B_MESSAGE_FILTERS;
    b->is_plain &= !is_shared && kind != SYMBOL_TABLE_MESSAGE;
}

static void put_prefix(builder *b)
{
    b->is_old = choose(b, 2);
    if (b->is_old) {
        put(b, 1, 8);
        b->block_size_at = 8;
        b->block_size_width = 4;
        b->at = 16;
    } else {
        const size_t width = 1 + choose(b, 3), flags = choose(b, 16) << 2;
        b->tracks_order = flags & 4;
        put_text(b, "OHDR\2");
        put(b, flags | width, 1);
        b->block_size_at = b->at + (flags & 0x20 ? 16 : 0) + (flags & 0x10 ? 4 : 0);
        b->block_size_width = (size_t)1 << width;
        b->at = b->block_size_at + b->block_size_width;
    }
    b->block_start = b->at;
}

/* A well-formed header must be recognised exactly if it is plain, and never if it is cut short. */
static void parse_built(fuzz_input plan)
{
    static const unsigned kinds[] = {
        H5B_MESSAGE_NIL,          H5B_MESSAGE_DATATYPE,       H5B_MESSAGE_ATTRIBUTE,
        H5B_MESSAGE_CONTINUATION, H5B_MESSAGE_ATTRIBUTE_INFO, SYMBOL_TABLE_MESSAGE,
        H5B_MESSAGE_FILL_VALUE,   H5B_MESSAGE_FILTERS};
    builder b = {.plan = plan, .blocks = 1, .is_plain = true};
    b.address_size = (size_t)2 << choose(&b, 3);
    b.length_size = (size_t)2 << choose(&b, 3);
    const size_t cut = take_number(&b.plan, 2);
    const bool has_layout = choose(&b, 8) != 1;
    put_prefix(&b);
    put_message(&b, H5B_MESSAGE_DATASPACE);
    put_message(&b, H5B_MESSAGE_DATATYPE);
    for (int count = 0; b.plan.size > 0 && count < MOST_MESSAGES; count++)
        put_message(&b, kinds[choose(&b, sizeof kinds / sizeof *kinds)]);
    put_message(&b, has_layout ? H5B_MESSAGE_LAYOUT : H5B_MESSAGE_NIL);
    b.is_plain &= !(b.has_strings && b.has_filter_or_fill_value);
    end_block(&b);

    const bool expected = b.is_plain && has_layout;
    REQUIRE(recognise(b.bytes, b.at, b.address_size, b.length_size) == expected);
    REQUIRE(!recognise(b.bytes, cut % b.at, b.address_size, b.length_size));

    /* Damage reaches deeper into a header that is nearly right than into random bytes. */
    b.bytes[cut % b.at] ^= (uint8_t)(1 + plan.size % 255);
    recognise(b.bytes, b.at, b.address_size, b.length_size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    parse_any_bytes((fuzz_input){data, size});
    parse_built((fuzz_input){data, size});
    return 0;
}
