/* Vector operations for AVX-512 VNNI. avx2.h has the same ones.
 *
 * Those that take a `count` touch only that many lanes. It may be negative, or more than LANES.
 */
#define LANES 16
#include "panels.h"

INLINE __mmask16 first_lanes(int64_t count) {
    return count >= LANES ? 0xffff : count > 0 ? (1 << count) - 1 : 0;
}

INLINE floats first_or(int64_t count, floats values, floats others) {
    return _mm512_mask_mov_ps(others, first_lanes(count), values);
}

INLINE floats all(float value) { return _mm512_set1_ps(value); }
INLINE floats absolute(floats values) { return _mm512_abs_ps(values); }
INLINE floats larger(floats a, floats b) { return _mm512_max_ps(a, b); }
INLINE floats nearest_whole(floats x) { return _mm512_roundscale_ps(x, _MM_FROUND_TO_NEAREST_INT); }
INLINE floats times_power_of_two(floats x, floats whole) { return _mm512_scalef_ps(x, whole); }
INLINE float largest(floats values) { return _mm512_reduce_max_ps(values); }
INLINE float total(floats values) { return _mm512_reduce_add_ps(values); }

#ifdef __AVX512BF16__
INLINE __m256i narrow(floats values) { return (__m256i)_mm512_cvtneps_pbh(values); }

INLINE floats dot(floats sums, __m512i a, __m512i b) {
    return _mm512_dpbf16_ps(sums, (__m512bh)a, (__m512bh)b);
}
#else
INLINE __m256i narrow(floats x) { return _mm512_cvtepi32_epi16((__m512i)upper_halves(x)); }

INLINE floats dot(floats sums, __m512i a, __m512i b) {
    sums += first_of_pairs((words)a) * first_of_pairs((words)b);
    return sums + second_of_pairs((words)a) * second_of_pairs((words)b);
}
#endif

INLINE floats load_floats(const float *from) { return _mm512_loadu_ps(from); }

INLINE floats load(const bf16 *from, int64_t count) {
    __m512i wide = _mm512_cvtepu16_epi32(_mm256_maskz_loadu_epi16(first_lanes(count), from));
    return (floats)_mm512_slli_epi32(wide, 16);
}

INLINE void store(bf16 *to, floats values, int64_t count) {
    _mm256_mask_storeu_epi16(to, first_lanes(count), narrow(values));
}

INLINE void store_int16(int16_t *to, floats values, int64_t count) {
    _mm512_mask_cvtsepi32_storeu_epi16(to, first_lanes(count), _mm512_cvtps_epi32(values));
}

INLINE void multiply_rows(const int count, tile out, int adds, const bf16 *const rows[ROWS],
                          const bf16 *panel, int64_t depth, int64_t stride, const char *ahead) {
    /* Few rows are limited by memory, so they fetch as many cache lines as they use. */
    const int lines = count > 4 ? 1 : VECTORS;
    tile sums;
    UNROLLED (int r = 0; r < count; r++)
        UNROLLED (int v = 0; v < VECTORS; v++) sums[r][v] = adds ? out[r][v] : all(0);
    for (int64_t k = 0; k < depth; k += 2, panel += stride, ahead += 64 * lines) {
        __m512i columns[VECTORS];
        UNROLLED (int line = 0; line < lines; line++) _mm_prefetch(ahead + 64 * line, _MM_HINT_T1);
        UNROLLED (int v = 0; v < VECTORS; v++)
            columns[v] = _mm512_loadu_si512(panel + 2 * LANES * v);
        UNROLLED (int r = 0; r < count; r++) {
            __m512i pair = _mm512_broadcastd_epi32(_mm_loadu_si32(rows[r] + k));
            UNROLLED (int v = 0; v < VECTORS; v++) sums[r][v] = dot(sums[r][v], pair, columns[v]);
        }
    }
    UNROLLED (int r = 0; r < count; r++)
        UNROLLED (int v = 0; v < VECTORS; v++) out[r][v] = sums[r][v];
}

INLINE void multiply_int8_rows(const int count, tile out, const bf16 *const rows[ROWS],
                               const char *panel, int64_t depth, const char *ahead) {
    __m512i sums[ROWS][VECTORS];
    UNROLLED (int r = 0; r < count; r++)
        UNROLLED (int v = 0; v < VECTORS; v++) sums[r][v] = _mm512_setzero_si512();
    for (int64_t k = 0; k < depth; k += 2, panel += 2 * PANEL, ahead += 64) {
        __m512i columns[VECTORS];
        _mm_prefetch(ahead, _MM_HINT_T1);
        UNROLLED (int v = 0; v < VECTORS; v++)
            columns[v] = _mm512_cvtepi8_epi16(_mm256_loadu_epi8(panel + 2 * LANES * v));
        UNROLLED (int r = 0; r < count; r++) {
            __m512i pair = _mm512_broadcastd_epi32(_mm_loadu_si32(rows[r] + k));
            /* With the intrinsic, gcc 12 moves every sum out of its register at each step. */
            UNROLLED (int v = 0; v < VECTORS; v++)
                __asm__("vpdpwssd %2, %1, %0" : "+v"(sums[r][v]) : "v"(pair), "v"(columns[v]));
        }
    }
    UNROLLED (int r = 0; r < count; r++)
        UNROLLED (int v = 0; v < VECTORS; v++) out[r][v] = _mm512_cvtepi32_ps(sums[r][v]);
}
