#include "record/namer.h"

#include "base/error.h"
#include "stack/symbolizer.h"

#include <sys/resource.h>

/* Names can wait. The job and the ring cannot. */
#define NAMER_NICENESS 15

struct naming {
    struct job job;
    const struct module *module;
    struct frame_record frame;
    bool is_return_address;
    ARRAY(struct symbol_record) symbols; /* own their strings */
};

static char *copy_or_null(const char *text)
{
    return text ? strdup(text) : NULL;
}

static int keep_place(void *context, const struct source_place *place)
{
    struct naming *naming = context;

    if (array_reserve(&naming->symbols, naming->symbols.count + 1))
        return -1;
    naming->symbols.items[naming->symbols.count++] = (struct symbol_record){
        .frame = naming->frame.id,
        .function = copy_or_null(place->function),
        .file = copy_or_null(place->file),
        .line = place->line,
        .inlined = place->inlined,
        .offset = place->function_start ? naming->frame.address - place->function_start : 0,
    };
    return 0;
}

/* A frame that cannot be named stays module+offset. */
static void run_naming(struct job *job, void *context)
{
    struct naming *naming = (struct naming *)job;
    struct map *symbolizers = &((struct namer *)context)->symbolizers;
    const struct module *module = naming->module;
    struct symbolizer **symbolizer = map_find(symbolizers, (uintptr_t)module);

    if (!symbolizers->count)
        setpriority(PRIO_PROCESS, 0, NAMER_NICENESS); /* on Linux, of this thread alone */
    if (!symbolizer && (symbolizer = map_ensure(symbolizers, (uintptr_t)module)))
        *symbolizer = symbolizer_open(module->fd, module->root_fd, module->path);
    if (symbolizer && *symbolizer && !module_was_overwritten(module))
        symbolizer_describe(*symbolizer, naming->frame.address - naming->is_return_address,
                            keep_place, naming);
}

static void naming_free(struct naming *naming)
{
    array_for_each (symbol, &naming->symbols) {
        free((char *)symbol->function);
        free((char *)symbol->file);
    }
    array_free(&naming->symbols);
    free(naming);
}

int namer_start(struct namer *namer)
{
    namer->symbolizers = MAP_OF(struct symbolizer *);
    return worker_start(&namer->worker, run_naming, namer);
}

void namer_free(struct namer *namer)
{
    struct symbolizer **symbolizer;

    worker_stop(&namer->worker);
    for (struct job *job; (job = worker_collect(&namer->worker));)
        naming_free((struct naming *)job);
    map_for_each (symbolizer, &namer->symbolizers)
        if (*symbolizer)
            symbolizer_close(*symbolizer);
    map_clear(&namer->symbolizers);
}

int namer_request(struct namer *namer, const struct module *module,
                  const struct frame_record *frame, bool is_return_address)
{
    struct naming *naming = malloc(sizeof(*naming));

    if (!naming)
        return fail_no_memory();
    *naming =
        (struct naming){.module = module, .frame = *frame, .is_return_address = is_return_address};
    worker_submit(&namer->worker, &naming->job);
    return 0;
}

int namer_write(struct namer *namer, struct journal *journal)
{
    int status = 0;

    for (struct job *job; !status && (job = worker_collect(&namer->worker));) {
        struct naming *naming = (struct naming *)job;
        for (size_t i = 0; !status && i < naming->symbols.count; i++) {
            struct record record = {.kind = RECORD_SYMBOL, .symbol = naming->symbols.items[i]};
            status = journal_write(journal, NULL, 0, &record);
        }
        naming_free(naming);
    }
    return status;
}

int namer_finish(struct namer *namer, struct journal *journal)
{
    worker_stop(&namer->worker);
    return namer_write(namer, journal);
}
