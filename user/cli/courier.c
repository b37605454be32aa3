#include "cli/courier.h"

#include "base/error.h"

#include <stdio.h>
#include <stdlib.h>

static void run(struct job *job, void *context)
{
    struct courier *courier = context;
    bool failed = courier->deliver(courier->context, courier->text, courier->size);

    (void)job;
    snprintf(courier->failure, sizeof(courier->failure), "%s", failed ? error_message() : "");
}

bool courier_is_idle(struct courier *courier)
{
    if (courier->text && worker_collect(&courier->worker)) {
        free(courier->text);
        courier->text = NULL;
    }
    return !courier->text;
}

int courier_send(struct courier *courier, char *text, size_t size)
{
    if (!courier->worker.started && worker_start(&courier->worker, run, courier)) {
        free(text);
        return -1;
    }
    courier->text = text;
    courier->size = size;
    worker_submit(&courier->worker, &courier->job);
    return 0;
}

void courier_stop(struct courier *courier)
{
    worker_stop(&courier->worker);
    courier_is_idle(courier);
}
