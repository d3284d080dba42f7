/* A string tensor holds one string in cells of 24 bytes, the size of TensorFlow's TF_TString. A
 * guard area follows the cells, inside the same heap block. So an overrun damages only memory that
 * the store owns, and ts_store_release finds it. */
#ifndef TS_STRING_TENSOR_H
#define TS_STRING_TENSOR_H

#include "store.h"
#include "string_guard.h"

enum { TS_STRING_CELL_BYTES = 24 };

ts_status ts_string_create(ts_store *store, ts_handle *out, int32_t cells);

/* Stores UTF-8 text, padded with zeros. If it does not fit, a checked write is TS_NO_ROOM and
 * writes nothing. An unchecked one runs on into the guard, and stops only at the guard's end. */
ts_status ts_string_write(ts_store *store, int64_t id, const char *text, size_t bytes,
                          bool checked);

#endif
