/* What the engine asks of GCC and Clang beyond C11. */
#ifndef H5B_COMPILER_H
#define H5B_COMPILER_H

/* For a loop that is written once and specialised by the constant arguments of each caller. */
#define H5B_SPECIALISED static inline __attribute__((always_inline))

#define H5B_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#define H5B_LITTLE_ENDIAN (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__)

#endif
