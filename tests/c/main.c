/* Runs the tests named on the command line, or all of them. */
#include <stdio.h>

#include "support.h"

static const struct {
    const char *name;
    void (*run)(void);
} tests[] = {
    {"shuffle", test_shuffle},   {"fletcher32", test_fletcher32},
    {"codecs", test_codecs},     {"pipelines", test_pipelines},
    {"mappings", test_mappings}, {"read_failures", test_read_failures},
    {"pool", test_pool},         {"fork", test_fork},
    {"bit_shuffle", test_bit_shuffle}, {"scale_offset", test_scale_offset},
};

int main(int argc, char **argv)
{
    int ran = 0;
    for (size_t i = 0; i < LENGTH(tests); i++) {
        bool is_wanted = argc == 1;
        for (int k = 1; k < argc; k++)
            is_wanted |= strcmp(argv[k], tests[i].name) == 0;
        if (!is_wanted)
            continue;
        seed(0);
        h5b_set_threads(3);
        tests[i].run();
        printf("ok  %s\n", tests[i].name);
        fflush(stdout);
        ran++;
    }
    CHECK(argc == 1 || ran == argc - 1);
    return 0;
}
