/* bfloat16 and int8 kernels for x86 processors. kernels.py builds and calls them. */
#include <float.h>
#include <math.h>
#include <stdlib.h>

#ifdef __AVX512VNNI__
#include "avx512.h"
#else
#include "avx2.h"
#endif

enum { ROWS_IN_A_TASK = 64 * ROWS };

/* To four digits, which is more than bfloat16 keeps. */
INLINE floats exponential(floats x) {
    x = larger(all(-126), x * (float)M_LOG2E);
    floats whole = nearest_whole(x);
    floats r = (x - whole) * (float)M_LN2;
    return times_power_of_two(1 + r * (1 + r * (0.5f + r * (1.0f / 6 + r * (1.0f / 24)))), whole);
}

/* Each count of rows has its own code, so that the sums stay in registers. Meanwhile it fetches
 * the memory at `ahead`, at least as much as a quarter of the panel. */
static void multiply(int count, tile out, int adds, const bf16 *const rows[ROWS], const bf16 *panel,
                     int64_t depth, int64_t stride, const void *ahead) {
#define WITH(n) case n: multiply_rows(n, out, adds, rows, panel, depth, stride, ahead); break;
    switch (count) { WITH(1) WITH(2) WITH(3) WITH(4) WITH(5) WITH(6) }
}

/* Scales a row to int16 for `multiply_int8`, and returns the value of one unit. The unit is large
 * enough that no sum of products with int8 weights can overflow 32 bits. */
static float to_int16(int16_t *to, const bf16 *from, int64_t depth) {
    floats top = all(0), sum = top;
    for (int64_t i = 0; i < depth; i += LANES) {
        floats size = absolute(load(from + i, depth - i));
        top = larger(top, size);
        sum += size;
    }
    const float to_fit = largest(top) / INT16_MAX + FLT_MIN;
    const float not_to_overflow = total(sum) / (INT32_MAX / 128 - depth);
    const float unit = to_fit > not_to_overflow ? to_fit : not_to_overflow; /* Keeps a NaN. */
    for (int64_t i = 0; i < depth; i += LANES)
        store_int16(to + i, load(from + i, depth - i) * (1 / unit), depth - i);
    return unit;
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
        if (scales) sums[v] *= unit * load_floats(scales + v * LANES);
    for (int v = 0; v < (is_gated ? VECTORS / 2 : VECTORS); v++) {
        floats x = sums[v];
        if (is_gated) x = x / (1 + exponential(-x)) * sums[v + VECTORS / 2];
        store(to + v * LANES, x, count - v * LANES);
    }
}

/* Rows ends[g - 1] to ends[g] of the outputs are made with the weights of group g. If there are
 * `sources`, they give each one's row of the inputs. With `scales`, the weights are int8.
 * A single group needs no `ends`. */
void linear(bf16 *outputs, const bf16 *inputs, const int64_t *sources, const int64_t *ends,
            const char *weights, const float *scales, int64_t tokens, int64_t groups, int64_t depth,
            int64_t width, int64_t is_gated) {
    if (!ends) ends = &tokens;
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
            floats sum = all(0);
            for (int64_t e = token * experts; e < (token + 1) * experts; e++)
                sum += shares[e] * load(parts + places[e] * width + i, width - i);
            store(outputs + token * width + i, sum, width - i);
        }
}

void normalise(bf16 *outputs, const bf16 *inputs, const bf16 *weights, int64_t rows, int64_t width,
               float epsilon) {
#pragma omp parallel for if (rows > 64)
    for (int64_t row = 0; row < rows; row++) {
        floats squares = all(0);
        for (int64_t i = 0; i < width; i += LANES) {
            floats x = load(inputs + row * width + i, width - i);
            squares += x * x;
        }
        float scale = 1 / sqrtf(total(squares) / width + epsilon);
        for (int64_t i = 0; i < width; i += LANES) {
            const int64_t left = width - i;
            floats x = load(inputs + row * width + i, left) * scale * load(weights + i, left);
            store(outputs + row * width + i, x, left);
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
                floats cosine = load(cosines + token * size + i, LANES);
                floats sine = load(sines + token * size + i, LANES);
                floats a = load(head + i, LANES), b = load(head + size / 2 + i, LANES);
                store(head + i, a * cosine - b * sine, LANES);
                store(head + size / 2 + i, b * cosine + a * sine, LANES);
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
    floats top = all(-INFINITY), sum = all(0);
    for (int64_t i = 0; i < seen; i += LANES)
        top = first_or(seen - i, larger(top, scores[i / PANEL][row][i % PANEL / LANES]), top);
    const float most = largest(top);
    for (int64_t i = 0; i < pages * PANEL; i += LANES) {
        floats weight = exponential((scores[i / PANEL][row][i % PANEL / LANES] - most) * scale);
        weight = first_or(seen - i, weight, all(0));
        sum += weight;
        store(weights + i, weight, LANES);
    }
    return total(sum);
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
                            store(targets[r] + column + v * LANES, mixed[r][v] / sums[r], LANES);
                }
            }
        }
        free(scores);
        free(weights);
    }
}
