#include <math.h>
#include <string.h>

#include "call.h"

/* A matrix read through strides, so that a transpose costs nothing. */
typedef struct {
    const float *data;
    size_t rows, columns;
    size_t row_stride, column_stride;
} view;

static view view_of(const ts_tensor *matrix, bool transposed) {
    size_t rows = (size_t)ts_rows(matrix), columns = (size_t)ts_columns(matrix);
    return transposed ? (view){ts_tensor_data(matrix), columns, rows, 1, columns}
                      : (view){ts_tensor_data(matrix), rows, columns, columns, 1};
}

enum { MAX_BLOCK = 16 };

/* `width` columns of one row of a product. Inlined with a constant width, the sums stay in vector
 * registers. */
static inline void multiply_block(float *y, const view *a, size_t row, const float *b,
                                  size_t b_stride, size_t width) {
    float sums[MAX_BLOCK] = {0};
    const float *left = a->data + row * a->row_stride;
    for (size_t k = 0; k < a->columns; k++) {
        float factor = left[k * a->column_stride];
        for (size_t j = 0; j < width; j++) sums[j] += factor * b[k * b_stride + j];
    }
    memcpy(y, sums, width * sizeof *y);
}

static void multiply(float *y, view a, const float *b, size_t columns) {
    size_t j = 0;
    for (; j + MAX_BLOCK <= columns; j += MAX_BLOCK)
        for (size_t i = 0; i < a.rows; i++)
            multiply_block(y + i * columns + j, &a, i, b + j, columns, MAX_BLOCK);
    for (; j + 2 <= columns; j += 2)
        for (size_t i = 0; i < a.rows; i++)
            multiply_block(y + i * columns + j, &a, i, b + j, columns, 2);
    for (; j < columns; j++)
        for (size_t i = 0; i < a.rows; i++)
            multiply_block(y + i * columns + j, &a, i, b + j, columns, 1);
}

/* Lambert's continued fraction, cut after 11 terms: within 1e-6 of tanhf, and it vectorises. */
static void tanh_in_place(float *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        float x = values[i] > 7.5f ? 7.5f : values[i];
        values[i] = x < -7.5f ? -7.5f : x;
    }
    for (size_t i = 0; i < count; i++) {
        float x = values[i], s = x * x;
        float p = ((1 / 13749310575.f * s + 1 / 6409935.f) * s + 1 / 20349.f) * s + 4 / 855.f;
        float q = ((2 / 416645775.f * s + 1 / 305235.f) * s + 8 / 14535.f) * s + 4 / 133.f;
        values[i] = x * ((p * s + 1 / 7.f) * s + 1) / ((q * s + 10 / 21.f) * s + 1);
    }
}

static const char INNER_MISMATCH[] = "the inner dimensions differ";

ts_status ts_kernel_matmul(ts_store *store, ts_handle *out, int64_t a_id, int64_t b_id,
                           bool transpose_a) {
    ts_call call = {.store = store};
    const ts_tensor *a = ts_call_input(&call, a_id, TS_FLOAT32, 2);
    const ts_tensor *b = ts_call_input(&call, b_id, TS_FLOAT32, 2);
    if (call.status != TS_OK) return call.status;
    view left = view_of(a, transpose_a);
    ts_call_require(&call, left.columns == (size_t)ts_rows(b), INNER_MISMATCH);
    ts_shape shape = ts_matrix((int32_t)left.rows, ts_columns(b));
    float *y = ts_call_output(&call, out, TS_OP_MATMUL, TS_FLOAT32, shape);
    if (y && !a->bytes) memset(y, 0, left.rows * (size_t)ts_columns(b) * sizeof *y);
    else if (y) multiply(y, left, ts_tensor_data(b), (size_t)ts_columns(b));
    return call.status;
}

static void add_to_rows(float *restrict y, size_t rows, const float *restrict bias,
                        size_t columns) {
    for (size_t i = 0; i < rows; i++, y += columns)
        for (size_t j = 0; j < columns; j++) y[j] += bias[j];
}

ts_status ts_kernel_dense(ts_store *store, ts_handle *out, int64_t x_id, int64_t weights_id,
                          int64_t bias_id, bool tanh) {
    ts_call call = {.store = store};
    const ts_tensor *x = ts_call_input(&call, x_id, TS_FLOAT32, 2);
    const ts_tensor *weights = ts_call_input(&call, weights_id, TS_FLOAT32, 2);
    const ts_tensor *bias = ts_call_input(&call, bias_id, TS_FLOAT32, 1);
    if (call.status != TS_OK) return call.status;
    ts_call_require(&call, ts_columns(x) == ts_rows(weights), INNER_MISMATCH);
    ts_call_require(&call, weights->bytes > 0, "the layer is empty");
    ts_call_require(&call, ts_rows(bias) == ts_columns(weights), "the bias has the wrong length");
    ts_shape shape = ts_matrix(ts_rows(x), ts_columns(weights));
    float *y = ts_call_output(&call, out, TS_OP_DENSE, TS_FLOAT32, shape);
    if (!y) return call.status;
    size_t rows = (size_t)ts_rows(x), columns = (size_t)ts_columns(weights);
    multiply(y, view_of(x, false), ts_tensor_data(weights), columns);
    add_to_rows(y, rows, ts_tensor_data(bias), columns);
    if (tanh) tanh_in_place(y, rows * columns);
    return TS_OK;
}

/* y += column * row, for every row of y. */
static void add_outer(float *restrict y, view column, const float *restrict row, size_t width,
                      size_t y_stride) {
    for (size_t i = 0; i < column.rows; i++, y += y_stride) {
        float factor = column.data[i * column.row_stride];
        for (size_t j = 0; j < width; j++) y[j] += factor * row[j];
    }
}

/* y = a @ b.T. Each strip of b is gathered first, so that the inner loop is contiguous. */
static void multiply_transposed(float *y, view a, view b) {
    memset(y, 0, a.rows * b.rows * sizeof *y);
    for (size_t first = 0; first < b.rows; first += MAX_BLOCK) {
        size_t width = b.rows - first < MAX_BLOCK ? b.rows - first : MAX_BLOCK;
        for (size_t k = 0; k < a.columns; k++) {
            float strip[MAX_BLOCK];
            for (size_t j = 0; j < width; j++) strip[j] = b.data[(first + j) * b.row_stride + k];
            add_outer(y + first, (view){a.data + k, a.rows, 1, a.row_stride, 1}, strip, width,
                      b.rows);
        }
    }
}

ts_status ts_kernel_tanh_backward(ts_store *store, ts_handle *out, int64_t gradient_id,
                                  int64_t weights_id, int64_t hidden_id) {
    ts_call call = {.store = store};
    const ts_tensor *gradient = ts_call_input(&call, gradient_id, TS_FLOAT32, 2);
    const ts_tensor *weights = ts_call_input(&call, weights_id, TS_FLOAT32, 2);
    const ts_tensor *hidden = ts_call_input(&call, hidden_id, TS_FLOAT32, 2);
    if (call.status != TS_OK) return call.status;
    ts_call_require(&call, ts_columns(gradient) == ts_columns(weights), INNER_MISMATCH);
    ts_call_require(&call,
                    ts_rows(hidden) == ts_rows(gradient) && ts_columns(hidden) == ts_rows(weights),
                    "the activations have the wrong shape");
    float *y = ts_call_output(&call, out, TS_OP_TANH_BACKWARD, TS_FLOAT32, hidden->shape);
    if (!y) return call.status;
    multiply_transposed(y, view_of(gradient, false), view_of(weights, false));
    const float *h = ts_tensor_data(hidden);
    for (size_t i = 0, count = ts_elements(hidden); i < count; i++) y[i] *= 1 - h[i] * h[i];
    return TS_OK;
}

static void softmax_row(float *y, const float *logits, size_t length) {
    float top = logits[0], total = 0;
    for (size_t j = 1; j < length; j++) top = logits[j] > top ? logits[j] : top;
    for (size_t j = 0; j < length; j++) total += y[j] = expf(logits[j] - top);
    for (size_t j = 0; j < length; j++) y[j] /= total;
}

ts_status ts_kernel_softmax(ts_store *store, ts_handle *out, int64_t logits_id) {
    ts_call call = {.store = store};
    const ts_tensor *logits = ts_call_input(&call, logits_id, TS_FLOAT32, 2);
    if (call.status != TS_OK) return call.status;
    float *y = ts_call_output(&call, out, TS_OP_SOFTMAX, TS_FLOAT32, logits->shape);
    const float *x = ts_tensor_data(logits);
    size_t columns = (size_t)ts_columns(logits);
    for (size_t i = 0; y && i < ts_elements(logits); i += columns)
        softmax_row(y + i, x + i, columns);
    return call.status;
}
