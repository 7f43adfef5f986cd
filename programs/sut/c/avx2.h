/* The operations of avx512.h, for AVX2 with FMA. */
#define LANES 8
#include "panels.h"

#include <string.h>

INLINE floats first_or(int64_t count, floats values, floats others) {
    if (count >= LANES) return values;
    const floats lanes = {0, 1, 2, 3, 4, 5, 6, 7};
    return _mm256_blendv_ps(others, values, (floats)(lanes < (float)count));
}

INLINE floats all(float value) { return _mm256_set1_ps(value); }
INLINE floats absolute(floats values) { return (floats)((words)values & INT32_MAX); }
INLINE floats larger(floats a, floats b) { return _mm256_max_ps(a, b); }
INLINE floats nearest_whole(floats x) { return _mm256_round_ps(x, _MM_FROUND_TO_NEAREST_INT); }

/* `whole` must be at least -126. From 128 on, the power is infinite. */
INLINE floats times_power_of_two(floats x, floats whole) {
    words exponent = (words)_mm256_cvtps_epi32(_mm256_min_ps(whole, all(128))) + 127;
    return x * (floats)(exponent << 23);
}

INLINE float largest(floats values) {
    float top = values[0];
    UNROLLED (int i = 1; i < LANES; i++) top = values[i] > top ? values[i] : top;
    return top;
}

INLINE float total(floats v) {
    return ((v[0] + v[4]) + (v[2] + v[6])) + ((v[1] + v[5]) + (v[3] + v[7]));
}

/* AVX2 has no masked moves of 16-bit values. */
INLINE void copy_first(int64_t count, void *to, const void *from) {
    if (count >= LANES) memcpy(to, from, 2 * LANES);
    else if (count > 0) memcpy(to, from, 2 * count);
}

INLINE floats load_floats(const float *from) { return _mm256_loadu_ps(from); }

INLINE floats load(const bf16 *from, int64_t count) {
    bf16 padded[LANES] = {0};
    if (count < LANES) copy_first(count, padded, from);
    const __m128i narrow = _mm_loadu_si128((const void *)(count < LANES ? padded : from));
    return first_of_pairs((words)_mm256_cvtepu16_epi32(narrow));
}

#define HALVES(vector) _mm256_castsi256_si128(vector), _mm256_extracti128_si256(vector, 1)

INLINE void store(bf16 *to, floats values, int64_t count) {
    const __m128i narrow = _mm_packus_epi32(HALVES((__m256i)upper_halves(values)));
    copy_first(count, to, &narrow);
}

INLINE void store_int16(int16_t *to, floats values, int64_t count) {
    const __m128i narrow = _mm_packs_epi32(HALVES(_mm256_cvtps_epi32(values)));
    copy_first(count, to, &narrow);
}

/* A tile is too large for the 16 registers, so its sums are made a strip of columns at a time.
 * All the strips of one block of depths come before the next block, while it is in the L1 cache. */
enum { BLOCK = 128, WIDEST_STRIP = 4 };
INLINE int vectors_in_a_strip(int rows) { return rows > 2 ? WIDEST_STRIP / 2 : WIDEST_STRIP; }
#define EACH_SUM UNROLLED (int r = 0; r < count; r++) UNROLLED (int v = 0; v < vectors; v++)

/* Without this, gcc makes all the products first, and has no registers left for the sums. */
#define IN_ORDER(sum) __asm__ volatile("" : "+x"(sum))

INLINE void multiply_rows(const int count, tile out, int adds, const bf16 *const rows[ROWS],
                          const bf16 *panel, int64_t depth, int64_t stride, const char *ahead) {
    const int vectors = vectors_in_a_strip(count);
    for (int64_t start = 0; start < depth; start += BLOCK, adds = 1) {
        const int64_t length = least(BLOCK, depth - start);
        float inputs[ROWS][BLOCK];
        for (int r = 0; r < count; r++)
            for (int64_t k = 0; k < length; k += LANES)
                _mm256_storeu_ps(inputs[r] + k, load(rows[r] + start + k, length - k));
        for (int strip = 0; strip < VECTORS; strip += vectors) {
            const bf16 *pairs = panel + start / 2 * stride + 2 * LANES * strip;
            floats sums[ROWS][WIDEST_STRIP];
            EACH_SUM sums[r][v] = adds ? out[r][strip + v] : all(0);
            for (int64_t k = 0; k < length; k += 2, pairs += stride, ahead += 8 * vectors) {
                _mm_prefetch(ahead, _MM_HINT_T1);
#define PAIRS(v) (words) _mm256_loadu_si256((const __m256i *)pairs + v)
                EACH_SUM {
                    sums[r][v] += inputs[r][k] * first_of_pairs(PAIRS(v));
                    IN_ORDER(sums[r][v]);
                }
                /* Load the pairs again. Keeping them would push a sum out of its register. */
                __asm__ volatile("" : "+r"(pairs));
                EACH_SUM {
                    sums[r][v] += inputs[r][k + 1] * second_of_pairs(PAIRS(v));
                    IN_ORDER(sums[r][v]);
                }
            }
            EACH_SUM out[r][strip + v] = sums[r][v];
        }
    }
}

INLINE void multiply_int8_rows(const int count, tile out, const bf16 *const rows[ROWS],
                               const char *panel, int64_t depth, const char *ahead) {
    const int vectors = vectors_in_a_strip(count);
    words totals[ROWS][VECTORS];
    for (int64_t start = 0; start < depth; start += BLOCK)
        for (int strip = 0; strip < VECTORS; strip += vectors) {
            const char *pairs = panel + start * PANEL + 2 * LANES * strip;
            const int64_t end = least(start + BLOCK, depth);
            words sums[ROWS][WIDEST_STRIP];
            EACH_SUM sums[r][v] = start ? totals[r][strip + v] : (words){0};
            for (int64_t k = start; k < end; k += 2, pairs += 2 * PANEL, ahead += 8 * vectors) {
                _mm_prefetch(ahead, _MM_HINT_T1);
                EACH_SUM {
                    sums[r][v] += (words)_mm256_madd_epi16(
                        _mm256_broadcastd_epi32(_mm_loadu_si32(rows[r] + k)),
                        _mm256_cvtepi8_epi16(_mm_loadu_si128((const __m128i *)pairs + v)));
                    IN_ORDER(sums[r][v]);
                }
            }
            EACH_SUM totals[r][strip + v] = sums[r][v];
        }
    for (int r = 0; r < count; r++)
        for (int v = 0; v < VECTORS; v++) out[r][v] = _mm256_cvtepi32_ps((__m256i)totals[r][v]);
}
