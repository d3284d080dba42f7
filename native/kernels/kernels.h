/* Kernels take their inputs by ID. After a collision an ID leads to the wrong tensor, so each one
 * checks dtypes, shapes and indices first. A refused call spends no ID and writes nothing.
 * Tensors are float32 unless a comment says otherwise. */
#ifndef TS_KERNELS_H
#define TS_KERNELS_H

#include "../store.h"

/* arithmetic.c */

/* `op` is TS_OP_ADD, TS_OP_SUB, TS_OP_MUL or TS_OP_DIV. Shapes broadcast as in numpy. */
ts_status ts_kernel_binary(ts_store *store, ts_handle *out, int64_t a, int64_t b, ts_op op);
ts_status ts_kernel_square(ts_store *store, ts_handle *out, int64_t x);
/* `axes` is an int32 vector; negative axes count from the end. */
ts_status ts_kernel_sum(ts_store *store, ts_handle *out, int64_t x, int64_t axes);

/* rows.c: slices of the first axis, float32 or int32 */

ts_status ts_kernel_take_rows(ts_store *store, ts_handle *out, int64_t x, int32_t first,
                              int32_t count);
/* Overwrites rows of `target`, from `first` on. */
ts_status ts_kernel_put_rows(ts_store *store, int64_t target, int64_t rows, int32_t first);

/* layers.c */

ts_status ts_kernel_matmul(ts_store *store, ts_handle *out, int64_t a, int64_t b, bool transpose_a);
/* x @ weights + bias, through tanh if asked. */
ts_status ts_kernel_dense(ts_store *store, ts_handle *out, int64_t x, int64_t weights, int64_t bias,
                          bool tanh);
/* (gradient @ weights.T) * (1 - hidden^2): back through a layer and the tanh before it. */
ts_status ts_kernel_tanh_backward(ts_store *store, ts_handle *out, int64_t gradient,
                                  int64_t weights, int64_t hidden);
ts_status ts_kernel_softmax(ts_store *store, ts_handle *out, int64_t logits);

/* reinforce.c */

/* One int32 column index for each row of probabilities. The same key gives the same draw. */
ts_status ts_kernel_sample(ts_store *store, ts_handle *out, int64_t probabilities, uint64_t key);
/* From int32 episode lengths, a vector of steps * episodes values, step by step: the return
 * 1 - discount^(steps left), less its mean over the episodes still running; 0 for the others. */
ts_status ts_kernel_advantages(ts_store *store, ts_handle *out, int64_t lengths, int32_t steps,
                               float discount);
/* The gradient of -scale * sum(advantage * log probability of the int32 action), by the logits. */
ts_status ts_kernel_policy_gradient(ts_store *store, ts_handle *out, int64_t probabilities,
                                    int64_t actions, int64_t advantages, float scale);
/* Adam's update number `update`, from 1. It changes the parameter and both moments in place. */
ts_status ts_kernel_adam(ts_store *store, int64_t parameter, int64_t mean, int64_t variance,
                         int64_t gradient, int64_t update, float learning_rate, float epsilon);

/* cartpole.c */

/* Moves each cart that has not fallen by its int32 action and adds one to its int32 length, in
 * place. `running` gets the number that still stand. */
ts_status ts_kernel_cartpole(ts_store *store, int64_t states, int64_t actions, int64_t lengths,
                             int32_t *running);

/* rollout.c */

typedef struct {
    int64_t states, lengths, scale;
    int64_t observations, actions; /* the record of the episodes so far */
    int64_t layers[4];             /* weights and bias, twice */
    int32_t running;               /* out */
} ts_rollout;

/* Scales the states, runs the network, samples actions, records both from `row` on, and moves the
 * carts. Unlike the others it can fail part of the way: release `outputs` whatever it returns. */
ts_status ts_kernel_rollout(ts_store *store, ts_outputs *outputs, ts_rollout *on, int32_t row,
                            uint64_t key);

#endif
