/* bfloat16 and int8 kernels for processors with AVX-512 VNNI. kernels.py builds and calls them.
 *
 * Every product has one form. Rows of inputs meet a panel: 64 columns, stored as pairs of
 * consecutive depths, [depth / 2][64][2], which is what the dot-product instructions take.
 * Weights are packed into panels once. A page of keys is a panel whose columns are tokens, and a
 * page of values is one whose depth is tokens.
 */
#include <float.h>
#include <immintrin.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 8") for

typedef uint16_t bf16;
typedef __m512 floats;

enum {
    LANES = 16,
    VECTORS = 4,
    PANEL = LANES * VECTORS, /* Also the tokens in a page. */
    ROWS = 6,                /* Their sums take 24 of the 32 registers. */
    ROWS_IN_A_TASK = 64 * ROWS,
};

typedef floats tile[ROWS][VECTORS];

INLINE int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }

INLINE __mmask16 first_lanes(int64_t count) {
    return count >= LANES ? 0xffff : count > 0 ? (1 << count) - 1 : 0;
}

INLINE floats load(const bf16 *from, __mmask16 lanes) {
    __m512i wide = _mm512_cvtepu16_epi32(_mm256_maskz_loadu_epi16(lanes, from));
    return (floats)_mm512_slli_epi32(wide, 16);
}

#ifdef __AVX512BF16__
INLINE __m256i narrow(floats values) { return (__m256i)_mm512_cvtneps_pbh(values); }

INLINE floats dot(floats sums, __m512i a, __m512i b) {
    return _mm512_dpbf16_ps(sums, (__m512bh)a, (__m512bh)b);
}
#else
/* The same two operations in float32 arithmetic. A bfloat16 is the upper half of a float. */
typedef uint32_t words __attribute__((vector_size(64)));

INLINE __m256i narrow(floats values) {
    words bits = (words)values; /* Ties round to even. */
    return _mm512_cvtepi32_epi16((__m512i)((bits + 0x7fff + (bits >> 16 & 1)) >> 16));
}

INLINE floats dot(floats sums, __m512i a, __m512i b) {
    sums += (floats)((words)a << 16) * (floats)((words)b << 16);
    return sums + (floats)((words)a & 0xffff0000) * (floats)((words)b & 0xffff0000);
}
#endif

INLINE void store(bf16 *to, floats values, __mmask16 lanes) {
    _mm256_mask_storeu_epi16(to, lanes, narrow(values));
}

/* To four digits, which is more than bfloat16 keeps. */
INLINE floats exponential(floats x) {
    x = _mm512_max_ps(_mm512_set1_ps(-126), x * (float)M_LOG2E);
    floats whole = _mm512_roundscale_ps(x, _MM_FROUND_TO_NEAREST_INT);
    floats r = (x - whole) * (float)M_LN2;
    return _mm512_scalef_ps(1 + r * (1 + r * (0.5f + r * (1.0f / 6 + r * (1.0f / 24)))), whole);
}

INLINE void multiply_rows(const int count, tile out, int adds, const bf16 *const rows[ROWS],
                          const bf16 *panel, int64_t depth, int64_t stride, const char *ahead) {
    tile sums;
    UNROLLED (int r = 0; r < count; r++)
        UNROLLED (int v = 0; v < VECTORS; v++) sums[r][v] = adds ? out[r][v] : _mm512_setzero_ps();
    for (int64_t k = 0; k < depth; k += 2, panel += stride, ahead += 64) {
        __m512i columns[VECTORS];
        _mm_prefetch(ahead, _MM_HINT_T1);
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

/* Each count of rows has its own code, so that the sums stay in registers. Meanwhile it fetches
 * the memory at `ahead`, as much as a quarter of the panel. */
static void multiply(int count, tile out, int adds, const bf16 *const rows[ROWS], const bf16 *panel,
                     int64_t depth, int64_t stride, const void *ahead) {
#define WITH(n) case n: multiply_rows(n, out, adds, rows, panel, depth, stride, ahead); break;
    switch (count) { WITH(1) WITH(2) WITH(3) WITH(4) WITH(5) WITH(6) }
}

/* Scales a row to int16 for `multiply_int8`, and returns the value of one unit. The unit is large
 * enough that no sum of products with int8 weights can overflow 32 bits. */
static float to_int16(int16_t *to, const bf16 *from, int64_t depth) {
    floats top = _mm512_setzero_ps(), sum = top;
    for (int64_t i = 0; i < depth; i += LANES) {
        floats size = _mm512_abs_ps(load(from + i, first_lanes(depth - i)));
        top = _mm512_max_ps(top, size);
        sum += size;
    }
    const float to_fit = _mm512_reduce_max_ps(top) / INT16_MAX + FLT_MIN;
    const float not_to_overflow = _mm512_reduce_add_ps(sum) / (INT32_MAX / 128 - depth);
    const float unit = to_fit > not_to_overflow ? to_fit : not_to_overflow; /* Keeps a NaN. */
    for (int64_t i = 0; i < depth; i += LANES) {
        __m512i units = _mm512_cvtps_epi32(load(from + i, first_lanes(depth - i)) * (1 / unit));
        _mm512_mask_cvtsepi32_storeu_epi16(to + i, first_lanes(depth - i), units);
    }
    return unit;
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

/* Like `multiply`, for rows of int16 and a panel of int8. */
static void multiply_int8(int count, tile out, const bf16 *const rows[ROWS], const char *panel,
                          int64_t depth, const char *ahead) {
#undef WITH
#define WITH(n) case n: multiply_int8_rows(n, out, rows, panel, depth, ahead); break;
    switch (count) { WITH(1) WITH(2) WITH(3) WITH(4) WITH(5) WITH(6) }
}

/* A gated panel has 32 columns of the gate, then the 32 that those gate. */
INLINE void store_row(bf16 *to, floats sums[VECTORS], const float *scales, float unit,
                      int is_gated, int64_t count) {
    UNROLLED (int v = 0; v < VECTORS; v++)
        if (scales) sums[v] *= unit * _mm512_loadu_ps(scales + v * LANES);
    for (int v = 0; v < (is_gated ? VECTORS / 2 : VECTORS); v++) {
        floats x = sums[v];
        if (is_gated) x = x / (1 + exponential(-x)) * sums[v + VECTORS / 2];
        store(to + v * LANES, x, first_lanes(count - v * LANES));
    }
}

/* Rows ends[g - 1] to ends[g] of the outputs are made with the weights of group g. If there are
 * `sources`, they give each one's row of the inputs. If there are `scales`, the weights are int8. */
void linear(bf16 *outputs, const bf16 *inputs, const int64_t *sources, const int64_t *ends,
            const char *weights, const float *scales, int64_t tokens, int64_t groups, int64_t depth,
            int64_t width, int64_t is_gated) {
    const int64_t columns = is_gated ? PANEL / 2 : PANEL, panels = (width + columns - 1) / columns;
    const int64_t panel_bytes = depth * PANEL * (scales ? 1 : 2);
    /* Threads share out the rows of a long dense product too, or 9 panels would be 5 and 4. */
    const int64_t parts = groups > 1 ? 1 : (ends[0] + ROWS_IN_A_TASK - 1) / ROWS_IN_A_TASK;
    int16_t *integers = scales ? malloc(tokens * depth * sizeof(int16_t)) : NULL;
    float *units = scales ? malloc(tokens * sizeof(float)) : NULL;
    const bf16 *factors = scales ? (const bf16 *)integers : inputs;
#pragma omp parallel
    {
        if (scales) {
#pragma omp for
            for (int64_t token = 0; token < tokens; token++)
                units[token] = to_int16(integers + token * depth, inputs + token * depth, depth);
        }
#pragma omp for schedule(guided) nowait
        for (int64_t task = 0; task < parts * groups * panels; task++) {
            const int64_t number = task % (groups * panels), group = number / panels;
            const int64_t column = number % panels * columns;
            int64_t first = group ? ends[group - 1] : 0, end = ends[group];
            if (parts > 1) {
                first = task / panels * ROWS_IN_A_TASK;
                end = least(end, first + ROWS_IN_A_TASK);
            }
            const char *packed = weights + number * panel_bytes, *next = packed + panel_bytes;
            for (int64_t row = first; row < end; row += ROWS) {
                const int count = least(ROWS, end - row);
                const bf16 *rows[ROWS];
                tile sums;
#define SOURCE(r) (sources ? sources[row + r] : row + r)
                for (int r = 0; r < count; r++) rows[r] = factors + SOURCE(r) * depth;
                const int64_t fetched = (row - first) / ROWS * depth * PANEL / 2;
                const char *ahead = next + (fetched < panel_bytes ? fetched : 0);
                if (scales) multiply_int8(count, sums, rows, packed, depth, ahead);
                else multiply(count, sums, 0, rows, (const bf16 *)packed, depth, 2 * PANEL, ahead);
                for (int r = 0; r < count; r++)
                    store_row(outputs + (row + r) * width + column, sums[r],
                              scales ? scales + number * PANEL : NULL,
                              scales ? units[SOURCE(r)] : 1, is_gated, width - column);
            }
        }
    }
    free(integers);
    free(units);
}

/* Each token's sum of its experts' outputs, which are at `places`, by their `shares`. */
void mix(bf16 *outputs, const bf16 *parts, const int64_t *places, const float *shares,
         int64_t tokens, int64_t experts, int64_t width) {
#pragma omp parallel for
    for (int64_t token = 0; token < tokens; token++)
        for (int64_t i = 0; i < width; i += LANES) {
            floats sum = _mm512_setzero_ps();
            for (int64_t e = token * experts; e < (token + 1) * experts; e++)
                sum += shares[e] * load(parts + places[e] * width + i, first_lanes(width - i));
            store(outputs + token * width + i, sum, first_lanes(width - i));
        }
}

void normalise(bf16 *outputs, const bf16 *inputs, const bf16 *weights, int64_t rows, int64_t width,
               float epsilon) {
#pragma omp parallel for if (rows > 64)
    for (int64_t row = 0; row < rows; row++) {
        floats squares = _mm512_setzero_ps();
        for (int64_t i = 0; i < width; i += LANES) {
            floats x = load(inputs + row * width + i, first_lanes(width - i));
            squares += x * x;
        }
        float scale = 1 / sqrtf(_mm512_reduce_add_ps(squares) / width + epsilon);
        for (int64_t i = 0; i < width; i += LANES) {
            __mmask16 lanes = first_lanes(width - i);
            floats x = load(inputs + row * width + i, lanes) * scale * load(weights + i, lanes);
            store(outputs + row * width + i, x, lanes);
        }
    }
}

/* `heads` holds each token's queries, keys and values. The first two are rotated where they are,
 * and the last two go to the token's slot in the cache. */
void rotate_and_store(bf16 *heads, const bf16 *cosines, const bf16 *sines, const int64_t *slots,
                      bf16 *keys, bf16 *values, int64_t tokens, int64_t query_heads,
                      int64_t kv_heads, int64_t size) {
#pragma omp parallel for
    for (int64_t token = 0; token < tokens; token++) {
        bf16 *head = heads + token * (query_heads + 2 * kv_heads) * size;
        for (int64_t h = 0; h < query_heads + kv_heads; h++, head += size)
            for (int64_t i = 0; i < size / 2; i += LANES) {
                floats cosine = load(cosines + token * size + i, 0xffff);
                floats sine = load(sines + token * size + i, 0xffff);
                floats a = load(head + i, 0xffff), b = load(head + size / 2 + i, 0xffff);
                store(head + i, a * cosine - b * sine, 0xffff);
                store(head + size / 2 + i, b * cosine + a * sine, 0xffff);
            }
        const int64_t place = slots[token] % PANEL;
        for (int64_t h = 0; h < kv_heads; h++, head += size) {
            const int64_t page = (slots[token] / PANEL * kv_heads + h) * PANEL * size;
            for (int64_t i = 0; i < size; i++) {
                keys[page + i / 2 * 2 * PANEL + 2 * place + i % 2] = head[i - kv_heads * size];
                values[page + place / 2 * 2 * size + 2 * i + place % 2] = head[i];
            }
        }
    }
}

/* Writes the unscaled weights of the first `seen` scores, and returns their sum. */
static float softmax(bf16 *weights, const tile *scores, int row, int64_t pages, int64_t seen,
                     float scale) {
    floats top = _mm512_set1_ps(-INFINITY), sum = _mm512_setzero_ps();
    for (int64_t i = 0; i < seen; i += LANES)
        top = _mm512_mask_max_ps(top, first_lanes(seen - i), top,
                                 scores[i / PANEL][row][i % PANEL / LANES]);
    const float most = _mm512_reduce_max_ps(top);
    for (int64_t i = 0; i < pages * PANEL; i += LANES) {
        floats weight = exponential((scores[i / PANEL][row][i % PANEL / LANES] - most) * scale);
        weight = _mm512_maskz_mov_ps(first_lanes(seen - i), weight);
        sum += weight;
        store(weights + i, weight, 0xffff);
    }
    return _mm512_reduce_add_ps(sum);
}

/* A span is a few consecutive tokens of one sequence. The query heads that share a key-value head
 * are rows of the same product, so a key is read once for them all. */
typedef struct { int64_t first_token, tokens, position, first_page; } span;

void attend(bf16 *outputs, const bf16 *heads, const bf16 *keys, const bf16 *values,
            const span *spans, const int64_t *page_table, int64_t span_count, int64_t most_pages,
            int64_t query_heads, int64_t kv_heads, int64_t size, float scale) {
    const int64_t sharing = query_heads / kv_heads, page_size = PANEL * size;
#pragma omp parallel
    {
        tile *scores = aligned_alloc(64, most_pages * sizeof(tile));
        bf16 *weights = aligned_alloc(64, ROWS * most_pages * PANEL * sizeof(bf16));
#pragma omp for schedule(dynamic) nowait
        for (int64_t task = 0; task < span_count * kv_heads; task++) {
            const span s = spans[task / kv_heads];
            const int64_t kv = task % kv_heads, *table = page_table + s.first_page;
#define PAGE(pool, p) (pool + (table[least(p, pages - 1)] * kv_heads + kv) * page_size)
            for (int64_t row = 0; row < s.tokens * sharing; row += ROWS) {
                const int count = least(ROWS, s.tokens * sharing - row);
                const int64_t pages = (s.position + (row + count - 1) / sharing) / PANEL + 1;
                const bf16 *rows[ROWS];
                bf16 *targets[ROWS];
                float sums[ROWS];
                for (int r = 0; r < count; r++) {
                    const int64_t token = s.first_token + (row + r) / sharing;
                    const int64_t head = kv * sharing + (row + r) % sharing;
                    rows[r] = heads + (token * (query_heads + 2 * kv_heads) + head) * size;
                    targets[r] = outputs + (token * query_heads + head) * size;
                }
                for (int64_t p = 0; p < pages; p++)
                    multiply(count, scores[p], 0, rows, PAGE(keys, p), size, 2 * PANEL,
                             PAGE(keys, p + 1));
                for (int r = 0; r < count; r++)
                    sums[r] = softmax(weights + r * pages * PANEL, scores, r, pages,
                                      s.position + (row + r) / sharing + 1, scale);
                for (int64_t column = 0; column < size; column += PANEL) {
                    tile mixed;
                    for (int64_t p = 0; p < pages; p++) {
                        for (int r = 0; r < count; r++) rows[r] = weights + (r * pages + p) * PANEL;
                        multiply(count, mixed, p > 0, rows, PAGE(values, p) + 2 * column, PANEL,
                                 2 * size, PAGE(values, p + 1));
                    }
                    for (int r = 0; r < count; r++)
                        for (int v = 0; v < VECTORS; v++)
                            store(targets[r] + column + v * LANES, mixed[r][v] / sums[r], 0xffff);
                }
            }
        }
        free(scores);
        free(weights);
    }
}
