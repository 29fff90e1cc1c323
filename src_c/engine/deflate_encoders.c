#include "deflate_encoders.h"

#if H5B_HAVE_LIBDEFLATE

#include <libdeflate.h>

#include "scratch.h"

static void destroy_encoder(void *encoder)
{
    libdeflate_free_compressor(encoder);
}

static size_t by_libdeflate(h5b_tool_kind kind, void *out, size_t room, const void *in, size_t size,
                            int effort)
{
    h5b_tool *tool = h5b_scratch_tool(kind);
    if (tool && (!tool->object || tool->level != effort)) {
        h5b_tool_clear(tool);
        *tool = (h5b_tool){libdeflate_alloc_compressor(effort), destroy_encoder, effort, 0};
    }
    if (!tool || !tool->object)
        return 0;
    return libdeflate_deflate_compress(tool->object, in, size, out, room);
}

size_t h5b_deflate(void *out, size_t room, const void *in, size_t size, int effort)
{
    return by_libdeflate(H5B_DEFLATE_ENCODER, out, room, in, size, effort);
}

#if H5B_HAVE_ZLIB

#include <zlib.h>

size_t h5b_deflate_doggedly(void *out, size_t room, const void *in, size_t size)
{
    enum { USUAL_MEMORY = 8 };
    z_stream stream = {.next_in = (Bytef *)in, .avail_in = (uInt)size, .next_out = out,
                       .avail_out = room < UINT32_MAX ? (uInt)room : UINT32_MAX};
    if (size > UINT32_MAX || deflateInit2(&stream, Z_BEST_COMPRESSION, Z_DEFLATED, -MAX_WBITS,
                                          USUAL_MEMORY, Z_DEFAULT_STRATEGY) != Z_OK)
        return 0;
    const size_t written = deflate(&stream, Z_FINISH) == Z_STREAM_END ? stream.total_out : 0;
    deflateEnd(&stream);
    return written;
}

#else

size_t h5b_deflate_doggedly(void *out, size_t room, const void *in, size_t size)
{
    return h5b_deflate(out, room, in, size, 9);
}

#endif

#if H5B_HAVE_ISAL

#include <isa-l/igzip_lib.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* A block ends when the room for its tokens is full, so little room lets the codes follow the data:
 * on shuffled numbers that saves up to 8% against the default. */
enum { ISAL_LEVEL = 2, TOKEN_BYTES = 16 << 10 };

/* With no history to start from, ISA-L 2.32 gives a stream that now and then depends on the address
 * of its state. So the first bytes go into a stored block, and serve as that history. */
enum { HISTORY = 8 };
static const uint8_t STORED_HEADER[] = {0, HISTORY, 0, (uint8_t)~HISTORY, 0xff};

typedef struct {
    struct isal_zstream stream;
    _Alignas(16) uint8_t work[ISAL_DEF_LVL2_MIN + TOKEN_BYTES];
} isal_encoder;

size_t h5b_deflate_quickly(void *out, size_t room, const void *in, size_t size)
{
    h5b_tool *tool = h5b_scratch_tool(H5B_QUICK_DEFLATE_ENCODER);
    if (tool && !tool->object)
        *tool = (h5b_tool){calloc(1, sizeof(isal_encoder)), free, 0, 0};
    const size_t start = sizeof STORED_HEADER + HISTORY;
    if (!tool || !tool->object || size <= HISTORY || size > INT32_MAX || room <= start)
        return 0;
    memcpy(out, STORED_HEADER, sizeof STORED_HEADER);
    memcpy((uint8_t *)out + sizeof STORED_HEADER, in, HISTORY);

    isal_encoder *encoder = tool->object;
    struct isal_zstream *stream = &encoder->stream;
    isal_deflate_init(stream);
    stream->level = ISAL_LEVEL;
    stream->level_buf = encoder->work;
    stream->level_buf_size = sizeof encoder->work;
    if (isal_deflate_set_dict(stream, (uint8_t *)in, HISTORY) != COMP_OK)
        return 0;
    stream->next_in = (uint8_t *)in + HISTORY;
    stream->avail_in = (uint32_t)(size - HISTORY);
    stream->next_out = (uint8_t *)out + start;
    stream->avail_out = room < UINT32_MAX ? (uint32_t)(room - start) : UINT32_MAX / 2;
    stream->end_of_stream = 1;
    const bool is_done =
        isal_deflate(stream) == COMP_OK && stream->internal_state.state == ZSTATE_END;
    return is_done ? start + stream->total_out : 0;
}

#else

size_t h5b_deflate_quickly(void *out, size_t room, const void *in, size_t size)
{
    return by_libdeflate(H5B_QUICK_DEFLATE_ENCODER, out, room, in, size, 1);
}

#endif
#endif
