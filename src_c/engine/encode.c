/* Encodes chunks as a background job of the pool. */
#include <stdlib.h>

#include "pipeline.h"
#include "pool.h"

struct h5b_encoding {
    h5b_job job;
    h5b_pipeline pipeline;
    h5b_packet *packets;
    size_t count;
};

void h5b_encode_packet(const h5b_pipeline *pipeline, h5b_packet *packet)
{
    packet->stored = NULL;
    packet->size = 0;
    packet->status = h5b_encode(pipeline, packet->chunk, &packet->stored, &packet->size);
}

static void encode_packets(void *context, size_t first, size_t end)
{
    const h5b_encoding *encoding = context;
    for (size_t i = first; i < end; i++)
        h5b_encode_packet(&encoding->pipeline, &encoding->packets[i]);
}

h5b_encoding *h5b_encoding_start(const h5b_pipeline *pipeline, h5b_packet *packets, size_t count)
{
    h5b_encoding *encoding = malloc(sizeof *encoding);
    if (!encoding)
        return NULL;
    encoding->pipeline = *pipeline;
    encoding->packets = packets;
    encoding->count = count;
    h5b_job_start(&encoding->job, encode_packets, encoding, count,
                  (double)count * h5b_encode_cost(pipeline));
    return encoding;
}

bool h5b_encoding_finished(h5b_encoding *encoding)
{
    return h5b_job_finished(&encoding->job);
}

bool h5b_encoding_help(h5b_encoding *encoding)
{
    return h5b_job_help(&encoding->job);
}

void h5b_encoding_wait(h5b_encoding *encoding)
{
    h5b_job_wait(&encoding->job);
}

void h5b_encoding_free(h5b_encoding *encoding)
{
    if (!encoding)
        return;
    h5b_job_wait(&encoding->job);
    for (size_t i = 0; i < encoding->count; i++) {
        free(encoding->packets[i].stored);
        encoding->packets[i].stored = NULL;
    }
    free(encoding);
}
