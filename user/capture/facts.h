/* The keys of RECORD_FACT. They are stored: never respell them. A later value replaces an earlier.
 */
#pragma once

/* Of the recording. */
#define FACT_ORIGIN "origin"               /* the kind of file that it was imported from */
#define FACT_NO_TIMES "no times"           /* its times only put the records in order */
#define FACT_RUN_ID "run id"               /* --run-id; empty where merged ones differ */
#define FACT_SOURCES "sources"             /* it was recorded with --source */
#define FACT_HOST_HEAP "host heap"         /* the smallest block that was traced, in bytes */
#define FACT_SAMPLE_PERIOD "sample period" /* of host memory, in nanoseconds */
#define FACT_SAMPLE_STACKS "sample stacks" /* --sample-stacks, in bytes */
#define FACT_API "api"                     /* what --api chose: API_USUAL, and then patterns */
#define FACT_API_COST "api cost" /* nanoseconds that timing adds to a call, and those inside it */
#define API_USUAL "(usual)"

/* Of a process. */
#define FACT_HOST "host"           /* its machine, where captures were merged */
#define FACT_CONTAINER "container" /* its id, whole */
#define FACT_JOB_PID "job pid"     /* in its own pid namespace */
#define FACT_LOCAL_RANK "local rank"
#define FACT_POOL_ROUTE "pool route" /* how torch_npu's pool was reached, as a phrase */
