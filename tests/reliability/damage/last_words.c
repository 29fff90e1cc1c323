/* Once loaded, makes a process that crashes or runs out of time print its native stack. */
#define _GNU_SOURCE
#include <execinfo.h>
#include <signal.h>
#include <unistd.h>

static void *frames[64];

static void report(int number)
{
    backtrace_symbols_fd(frames, backtrace(frames, 64), STDERR_FILENO);
    _exit(128 + number);
}

__attribute__((constructor)) static void install(void)
{
    static char spare_stack[1 << 17];
    const int fatal[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGXCPU, SIGALRM};
    backtrace(frames, 1); /* the first call allocates, which a damaged heap would not allow */
    sigaltstack(&(stack_t){.ss_sp = spare_stack, .ss_size = sizeof spare_stack}, NULL);
    const struct sigaction action = {.sa_handler = report, .sa_flags = SA_ONSTACK};
    for (unsigned i = 0; i < sizeof fatal / sizeof *fatal; i++)
        sigaction(fatal[i], &action, NULL);
}
