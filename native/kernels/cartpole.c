/* The cart and pole of Barto, Sutton and Anderson (1983), with the usual CartPole-v1 constants. */
#include <math.h>

#include "call.h"

enum { POSITION, VELOCITY, ANGLE, SPIN, STATE_WIDTH };

static const float GRAVITY = 9.8f, POLE_MASS = 0.1f, TOTAL_MASS = 1.1f, HALF_POLE = 0.5f;
static const float PUSH = 10, TICK_SECONDS = 0.02f;
static const float MAX_POSITION = 2.4f, MAX_ANGLE = 0.20943951f; /* 12 degrees */

static bool stands(const float *state) {
    return fabsf(state[POSITION]) <= MAX_POSITION && fabsf(state[ANGLE]) <= MAX_ANGLE;
}

static void advance(float *state, float force) {
    float sine = sinf(state[ANGLE]), cosine = cosf(state[ANGLE]);
    float drive = (force + POLE_MASS * HALF_POLE * state[SPIN] * state[SPIN] * sine) / TOTAL_MASS;
    float inertia = HALF_POLE * (4 / 3.f - POLE_MASS * cosine * cosine / TOTAL_MASS);
    float spin_change = (GRAVITY * sine - cosine * drive) / inertia;
    float acceleration = drive - POLE_MASS * HALF_POLE * spin_change * cosine / TOTAL_MASS;
    state[POSITION] += TICK_SECONDS * state[VELOCITY];
    state[VELOCITY] += TICK_SECONDS * acceleration;
    state[ANGLE] += TICK_SECONDS * state[SPIN];
    state[SPIN] += TICK_SECONDS * spin_change;
}

ts_status ts_kernel_cartpole(ts_store *store, int64_t states_id, int64_t actions_id,
                             int64_t lengths_id, int32_t *running) {
    ts_call call = {.store = store};
    ts_tensor *states = ts_call_input(&call, states_id, TS_FLOAT32, 2);
    const ts_tensor *actions = ts_call_input(&call, actions_id, TS_INT32, 1);
    ts_tensor *lengths = ts_call_input(&call, lengths_id, TS_INT32, 1);
    if (call.status != TS_OK) return call.status;
    int32_t carts = ts_rows(states);
    ts_call_require(&call, ts_columns(states) == STATE_WIDTH, "a state has four columns");
    ts_call_require(&call, ts_rows(actions) == carts && ts_rows(lengths) == carts,
                    "the row counts differ");
    ts_call_require(&call, ts_all_below(actions, 2), "an action is out of range");
    if (!ts_call_require(&call, ts_all_below(lengths, INT32_MAX), "a length is out of range"))
        return call.status;
    float *state = ts_tensor_data(states);
    const int32_t *action = ts_tensor_data(actions);
    int32_t *length = ts_tensor_data(lengths);
    *running = 0;
    for (int32_t i = 0; i < carts; i++, state += STATE_WIDTH) {
        if (!stands(state)) continue;
        advance(state, PUSH * (float)(2 * action[i] - 1));
        length[i]++;
        *running += stands(state);
    }
    return TS_OK;
}
