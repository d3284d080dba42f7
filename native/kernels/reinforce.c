#include <math.h>

#include "../random.h"
#include "call.h"

static int32_t draw(const float *probabilities, int32_t choices, float unit) {
    int32_t choice = 0;
    float below = 0;
    for (int32_t j = 0; j < choices - 1; j++) {
        below += probabilities[j];
        choice += unit >= below;
    }
    return choice;
}

ts_status ts_kernel_sample(ts_store *store, ts_handle *out, int64_t probabilities_id,
                           uint64_t key) {
    ts_call call = {.store = store};
    const ts_tensor *probabilities = ts_call_input(&call, probabilities_id, TS_FLOAT32, 2);
    if (call.status != TS_OK) return call.status;
    int32_t rows = ts_rows(probabilities), choices = ts_columns(probabilities);
    ts_call_require(&call, choices > 0, "there is nothing to choose from");
    int32_t *y = ts_call_output(&call, out, TS_OP_SAMPLE, TS_INT32, ts_vector(rows));
    const float *row = ts_tensor_data(probabilities);
    uint64_t first = ts_random_bits(key);
    for (int32_t i = 0; y && i < rows; i++, row += choices)
        y[i] = draw(row, choices, ts_random_unit(first + (uint64_t)i));
    return call.status;
}

/* Each episode's returns, from its last step back, with no power function. */
static void fill_returns(float *y, const int32_t *lengths, int32_t episodes, int32_t steps,
                         float discount) {
    for (int32_t step = steps - 1; step >= 0; step--) {
        float *row = y + step * episodes;
        for (int32_t e = 0; e < episodes; e++) {
            float later = step + 1 < steps ? row[e + episodes] : 0;
            row[e] = step < lengths[e] ? 1 - discount * (1 - later) : 0;
        }
    }
}

static void subtract_baseline(float *row, const int32_t *lengths, int32_t episodes, int32_t step) {
    double total = 0;
    int32_t running = 0;
    for (int32_t e = 0; e < episodes; e++) {
        total += row[e];
        running += step < lengths[e];
    }
    if (!running) return;
    float mean = (float)(total / running);
    for (int32_t e = 0; e < episodes; e++) row[e] -= step < lengths[e] ? mean : 0;
}

ts_status ts_kernel_advantages(ts_store *store, ts_handle *out, int64_t lengths_id, int32_t steps,
                               float discount) {
    ts_call call = {.store = store};
    const ts_tensor *lengths = ts_call_input(&call, lengths_id, TS_INT32, 1);
    if (call.status != TS_OK) return call.status;
    int32_t episodes = ts_rows(lengths);
    bool fits = steps >= 0 && ((int64_t)steps + 1) * ((int64_t)episodes + 1) <= INT32_MAX;
    if (!ts_call_require(&call, fits && ts_all_below(lengths, steps + 1),
                         "an episode length is out of range"))
        return call.status;
    float *y =
        ts_call_output(&call, out, TS_OP_ADVANTAGES, TS_FLOAT32, ts_vector(steps * episodes));
    if (!y) return call.status;
    fill_returns(y, ts_tensor_data(lengths), episodes, steps, discount);
    for (int32_t step = 0; step < steps; step++)
        subtract_baseline(y + step * episodes, ts_tensor_data(lengths), episodes, step);
    return TS_OK;
}

ts_status ts_kernel_policy_gradient(ts_store *store, ts_handle *out, int64_t probabilities_id,
                                    int64_t actions_id, int64_t advantages_id, float scale) {
    ts_call call = {.store = store};
    const ts_tensor *probabilities = ts_call_input(&call, probabilities_id, TS_FLOAT32, 2);
    const ts_tensor *actions = ts_call_input(&call, actions_id, TS_INT32, 1);
    const ts_tensor *advantages = ts_call_input(&call, advantages_id, TS_FLOAT32, 1);
    if (call.status != TS_OK) return call.status;
    int32_t rows = ts_rows(probabilities), choices = ts_columns(probabilities);
    ts_call_require(&call, ts_rows(actions) == rows && ts_rows(advantages) == rows,
                    "the row counts differ");
    ts_call_require(&call, ts_all_below(actions, choices), "an action is out of range");
    float *y = ts_call_output(&call, out, TS_OP_POLICY_GRADIENT, TS_FLOAT32, probabilities->shape);
    const float *p = ts_tensor_data(probabilities), *advantage = ts_tensor_data(advantages);
    const int32_t *action = ts_tensor_data(actions);
    for (int32_t i = 0; y && i < rows; i++, y += choices, p += choices) {
        float weight = scale * advantage[i];
        for (int32_t j = 0; j < choices; j++) y[j] = weight * p[j];
        y[action[i]] -= weight;
    }
    return call.status;
}

/* A solved task has zero gradients, and the moments would decay into slow subnormal numbers. */
static float flush_tiny(double value) { return fabs(value) < 1e-30 ? 0 : (float)value; }

ts_status ts_kernel_adam(ts_store *store, int64_t parameter_id, int64_t mean_id,
                         int64_t variance_id, int64_t gradient_id, int64_t update,
                         float learning_rate, float epsilon) {
    const double beta1 = 0.9, beta2 = 0.999;
    const int64_t ids[] = {parameter_id, mean_id, variance_id, gradient_id};
    ts_call call = {.store = store};
    ts_tensor *in[4];
    for (int i = 0; i < 4; i++) in[i] = ts_call_input(&call, ids[i], TS_FLOAT32, TS_ANY_RANK);
    for (int i = 1; i < 4 && call.status == TS_OK; i++)
        ts_call_require(&call, ts_same_shape_from(in[0], in[i], 0), "the shapes differ");
    if (!ts_call_require(&call, update >= 1, "updates count from 1")) return call.status;
    float *p = ts_tensor_data(in[0]), *m = ts_tensor_data(in[1]), *v = ts_tensor_data(in[2]);
    const float *g = ts_tensor_data(in[3]);
    double m_bias = 1 - pow(beta1, (double)update), v_bias = 1 - pow(beta2, (double)update);
    for (size_t i = 0; i < ts_elements(in[0]); i++) {
        m[i] = flush_tiny(beta1 * m[i] + (1 - beta1) * g[i]);
        v[i] = flush_tiny(beta2 * v[i] + (1 - beta2) * g[i] * g[i]);
        p[i] -= (float)(learning_rate * (m[i] / m_bias) / (sqrt(v[i] / v_bias) + epsilon));
    }
    return TS_OK;
}
