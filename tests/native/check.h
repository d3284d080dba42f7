#ifndef CHECK_H
#define CHECK_H

#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition);                \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

#define RUN(test) (test(), printf("ok %s\n", #test))

/* Makes the nth allocation from now fail, once. 0 makes none fail. */
void fail_allocation(long nth);
/* Whether that allocation is still to come. */
int failure_is_pending(void);

#endif
