/* libopapi.so, for its size: it has more operators than --api takes. */
#include "api.h"

#define OPERATOR(n)                                                                                \
    __attribute__((visibility("default"))) int aclnnOperator##n(void);                             \
    int aclnnOperator##n(void)                                                                     \
    {                                                                                              \
        return standin_work() + (n);                                                               \
    }

#define TIMES_4(X, n) X(n##0) X(n##1) X(n##2) X(n##3)
#define TIMES_16(X, n) TIMES_4(X, n##0) TIMES_4(X, n##1) TIMES_4(X, n##2) TIMES_4(X, n##3)
#define TIMES_64(X, n) TIMES_16(X, n##0) TIMES_16(X, n##1) TIMES_16(X, n##2) TIMES_16(X, n##3)
#define TIMES_256(X, n) TIMES_64(X, n##0) TIMES_64(X, n##1) TIMES_64(X, n##2) TIMES_64(X, n##3)

TIMES_256(OPERATOR, 1)
TIMES_256(OPERATOR, 2)
TIMES_256(OPERATOR, 3)
TIMES_256(OPERATOR, 4)
