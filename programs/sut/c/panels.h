/* The layout that all the kernels share.
 *
 * Every product has one form. Rows of inputs meet a panel: 64 columns, stored as pairs of
 * consecutive depths, [depth / 2][64][2], which is what the dot-product instructions take.
 * Weights are packed into panels once. A page of keys is a panel whose columns are tokens, and a
 * page of values is one whose depth is tokens.
 *
 * Define LANES, the floats in a vector, before including this.
 */
#include <immintrin.h>
#include <stdint.h>

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 8") for

enum {
    PANEL = 64, /* Also the tokens in a page. */
    VECTORS = PANEL / LANES,
    ROWS = 6, /* Their sums take three quarters of the registers. */
};

typedef uint16_t bf16;
typedef float floats __attribute__((vector_size(4 * LANES)));
typedef uint32_t words __attribute__((vector_size(4 * LANES)));
typedef floats tile[ROWS][VECTORS];

INLINE int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }

/* A bfloat16 is the upper half of a float. */
INLINE floats first_of_pairs(words pairs) { return (floats)(pairs << 16); }
INLINE floats second_of_pairs(words pairs) { return (floats)(pairs & 0xffff0000); }

/* Each value as a bfloat16 in the lower half of its word. Ties round to even. */
INLINE words upper_halves(floats values) {
    words bits = (words)values;
    return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}
