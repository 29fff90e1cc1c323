/* Any bytes, taken as a collection of the global heap, as descriptors that lead into it, and as
 * the plan for building a valid one. */
#include "fuzz.h"
#include "heap.h"

enum { MOST_BUILT = 64, LONGEST_BUILT = 255 };

static h5b_heap_object objects[H5B_HEAP_OBJECTS];
static int length_size;

static void put_number(uint8_t *to, uint64_t number, int bytes)
{
    for (int i = 0; i < bytes; i++)
        to[i] = (uint8_t)(number >> 8 * i);
}

static void put_header(uint8_t *collection, size_t size)
{
    memcpy(collection, "GCOL\1", 5);
    put_number(collection + 8, size, length_size);
}

/* Whatever is listed must lie inside the collection, behind a header that says the same. */
static size_t list(const uint8_t *collection, size_t size)
{
    const size_t count = h5b_heap_list(collection, size, length_size, objects);
    REQUIRE(count <= H5B_HEAP_OBJECTS);
    int is_sure;
    const size_t cut = h5b_heap_maybe_cut(collection, size, objects, count, &is_sure);
    REQUIRE(cut ? cut < count && objects[cut].offset : !is_sure);
    for (size_t number = 0; number < count; number++) {
        const h5b_heap_object object = objects[number];
        if (object.offset == 0)
            continue;
        REQUIRE(number > 0 && object.offset >= 2 * H5B_HEAP_HEADER && object.offset % 8 == 0);
        REQUIRE(object.offset <= size && object.size <= size - object.offset);
        fuzz_input header = {collection + object.offset - H5B_HEAP_HEADER, H5B_HEAP_HEADER};
        REQUIRE(take_number(&header, 2) == number);
        take_number(&header, 6);
        REQUIRE(take_number(&header, length_size) == object.size);
    }
    return count;
}

/* What a descriptor leads to must lie inside the collection, and be as long as it says. */
static void find_all(const uint8_t *bytes, size_t size, size_t count, int address_size)
{
    const size_t width = h5b_heap_descriptor_bytes(address_size);
    for (size_t at = 0; size - at >= width; at += 2) {
        fuzz_input fields = {bytes + at, width};
        const h5b_heap_descriptor descriptor = h5b_heap_descriptor_at(bytes + at, address_size);
        REQUIRE(descriptor.length == take_number(&fields, 4));
        REQUIRE(descriptor.address == take_number(&fields, address_size));
        REQUIRE(descriptor.number == take_number(&fields, 4));
        const uint64_t unit = 1 + at % 3;
        h5b_heap_object found;
        if (!h5b_heap_find(objects, count, descriptor, unit, &found))
            continue;
        REQUIRE(found.offset <= size && found.size <= size - found.offset);
        REQUIRE(found.size == (descriptor.address ? descriptor.length * unit : 0));
    }
}

static void list_any_bytes(const uint8_t *data, size_t size)
{
    uint8_t *collection = duplicate(data, size);
    list(collection, size);
    if (size >= H5B_HEAP_HEADER) {
        put_header(collection, size); /* so that most inputs reach the objects */
        find_all(collection, size, list(collection, size), 2 << size % 3);
    }
    free(collection);
}

/* Mostly small, since listing takes time for every number up to the largest. */
static size_t take_object_number(fuzz_input *plan)
{
    const size_t number = take_number(plan, 1);
    return number ? number : H5B_HEAP_OBJECTS - 1;
}

/* A well-formed collection must be listed exactly, unless it uses a number twice. */
static void list_built(fuzz_input plan)
{
    static uint8_t built[MOST_BUILT * (H5B_HEAP_HEADER + LONGEST_BUILT + 1) + 512];
    h5b_heap_object expected[MOST_BUILT];
    size_t numbers[MOST_BUILT], total = 0, at = H5B_HEAP_HEADER;
    int repeats = 0;
    const size_t free_space = take_number(&plan, 1);
    memset(built, 0xAB, sizeof built); /* padding may hold anything */
    for (; plan.size > 0 && total < MOST_BUILT; total++) {
        const size_t number = numbers[total] = take_object_number(&plan);
        const size_t length = take_number(&plan, 1);
        for (size_t i = 0; i < total; i++)
            repeats |= numbers[i] == number;
        put_number(built + at, number, 8);
        put_number(built + at + 8, length, length_size);
        expected[total] = (h5b_heap_object){(uint32_t)(at + H5B_HEAP_HEADER), (uint32_t)length};
        at += H5B_HEAP_HEADER + (length + 7) / 8 * 8;
    }
    put_number(built + at, 0, 8);
    put_number(built + at + 8, free_space, length_size);
    put_header(built, at + free_space);

    uint8_t *collection = duplicate(built, at + free_space);
    const size_t count = list(collection, at + free_space);
    free(collection);
    REQUIRE((count == 0) == repeats);
    size_t found = 0;
    for (size_t number = 0; number < count; number++)
        found += objects[number].offset != 0;
    REQUIRE(repeats || found == total);
    for (size_t i = 0; i < total && !repeats; i++) {
        const h5b_heap_descriptor descriptor = {1, expected[i].size, (uint32_t)numbers[i]};
        h5b_heap_object object;
        REQUIRE(h5b_heap_find(objects, count, descriptor, 1, &object));
        REQUIRE(!memcmp(&object, &expected[i], sizeof object));
        REQUIRE(h5b_heap_find(objects, count, descriptor, 2, &object) == (descriptor.length == 0));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    for (length_size = 2; length_size <= 8; length_size *= 2) {
        list_any_bytes(data, size);
        list_built((fuzz_input){data, size});
    }
    return 0;
}
